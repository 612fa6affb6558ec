//! Chooses what of a conversation the model sees. A call and its result stay or go together.

use std::borrow::Cow;

use toolyard_model::Message;
use toolyard_types::{ErrorKind, Result, text};

const LEFT_OUT: &str = "[This result was left out to make room.]";
const CUT: &str = "\n[The rest was left out to make room.]";

/// The current turn, and as many whole turns before it as fit. A turn that is too large loses its results, oldest first.
pub(super) fn fit(messages: &[Message], mut room: usize, max_earlier: Option<u32>) -> Result<Vec<Cow<'_, Message>>> {
    let (mut turns, mut end) = (Vec::new(), messages.len());
    let mut earlier_left = max_earlier.map_or(usize::MAX, |count| count as usize);
    while let Some(start) = messages[..end].iter().rposition(Message::is_from_user) {
        let is_current = turns.is_empty();
        let turn =
            shrunk(&messages[start..end], room, is_current).filter(|turn| is_current || turn.len() <= earlier_left);
        let Some(turn) = turn else { break };
        room -= tokens(&turn);
        earlier_left -= if is_current { 0 } else { turn.len() };
        turns.push(turn);
        end = start;
    }
    if turns.is_empty() {
        let error = ErrorKind::TooLarge
            .error("the message, with the agent's prompt and tools, does not fit in the model's context");
        return Err(error.hint(
            "shorten it, or if the model takes more, raise `context_tokens` under [models], or OLLAMA_CONTEXT_LENGTH",
        ));
    }
    Ok(turns.into_iter().rev().flatten().collect())
}

fn tokens(messages: &[Cow<'_, Message>]) -> usize {
    messages.iter().map(|message| message.tokens()).sum()
}

fn shrunk(turn: &[Message], room: usize, is_current: bool) -> Option<Vec<Cow<'_, Message>>> {
    let mut turn: Vec<Cow<'_, Message>> = turn.iter().map(Cow::Borrowed).collect();
    let mut used = tokens(&turn);
    // The model has not yet read the last step's results, so they share the room that is left.
    let unread = if is_current {
        turn.iter().rev().take_while(|message| matches!(***message, Message::Tool { .. })).count()
    } else {
        0
    };
    let (read, unread) = {
        let first_unread = turn.len() - unread;
        turn.split_at_mut(first_unread)
    };
    for message in read
        .iter_mut()
        .filter(|message| matches!(***message, Message::Tool { .. }) && message.content().len() > LEFT_OUT.len())
    {
        if used > room {
            used -= message.tokens();
            used += replace_content(message, LEFT_OUT.into());
        }
    }
    if used > room && !unread.is_empty() {
        let share = Message::bytes_in(room.checked_sub(tokens(read))? / unread.len());
        for message in unread.iter_mut().filter(|message| message.content().len() > share) {
            let start = text::head(message.content(), share.checked_sub(CUT.len() + '…'.len_utf8())?);
            replace_content(message, start + CUT);
        }
        used = tokens(&turn);
    }
    (used <= room).then_some(turn)
}

/// Returns its new size.
fn replace_content(message: &mut Cow<'_, Message>, content: String) -> usize {
    if let Message::Tool { tool_call_id, tool_name, is_error, .. } = &**message {
        *message = Cow::Owned(Message::Tool {
            tool_call_id: tool_call_id.clone(),
            tool_name: tool_name.clone(),
            content,
            is_error: *is_error,
        });
    }
    message.tokens()
}

#[cfg(test)]
mod tests {
    use toolyard_model::ToolCall;

    use super::*;

    #[test]
    fn any_room_gives_whole_turns_that_fit_and_end_with_the_latest() {
        let mut seed = 7u64;
        let mut random = move |below: u64| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            ((seed >> 33) % below) as usize
        };
        let mut fitted = 0;
        for _ in 0..500 {
            let mut messages = Vec::new();
            for _ in 0..=random(5) {
                messages.push(Message::user("é".repeat(random(50))));
                for _ in 0..random(4) {
                    let call = |number| ToolCall {
                        id: format!("{}-{number}", messages.len()),
                        name: "tool".into(),
                        input: 1.into(),
                    };
                    let tool_calls: Vec<ToolCall> = (0..=random(3)).map(call).collect();
                    messages.push(Message::Assistant {
                        content: String::new(),
                        tool_calls: tool_calls.clone(),
                        model: None,
                        thoughts: vec![],
                    });
                    for ToolCall { id, name, .. } in tool_calls {
                        messages.push(Message::Tool {
                            tool_call_id: id,
                            tool_name: name,
                            content: "é".repeat(random(900)),
                            is_error: false,
                        });
                    }
                }
            }
            let room = random(2000);
            let Ok(kept) = fit(&messages, room, None) else { continue };
            fitted += 1;
            assert!(tokens(&kept) <= room && kept[0].is_from_user());
            for (kept, original) in kept.iter().rev().zip(messages.iter().rev()) {
                assert_eq!(
                    (std::mem::discriminant(&**kept), kept.tool_calls()),
                    (std::mem::discriminant(original), original.tool_calls())
                );
            }
            assert_eq!(fit(&messages, usize::MAX, None).unwrap().len(), messages.len());
            assert_eq!(
                fit(&messages, usize::MAX, Some(0)).unwrap().iter().filter(|message| message.is_from_user()).count(),
                1
            );
        }
        assert!(fitted > 400);
    }
}
