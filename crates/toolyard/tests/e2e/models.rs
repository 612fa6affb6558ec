//! Each provider's wire format, and what happens when a model fails.

use serde_json::{Value, json};

use crate::model_mock::{MODEL_KEY, ModelMock, PROVIDERS, calls, says};
use crate::server::column;
use crate::yard::TestYard;

#[test]
fn one_conversation_passes_through_every_provider() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0").with("models.retries = 0");
    for (turn, [provider, model, ..]) in (1..).zip(PROVIDERS.iter().chain(&PROVIDERS[..3])) {
        let ask = || {
            yard.shell(&format!("agent ask --tool kit --prompt Brief. --model {provider}:{model} -c all --json hello"))
        };
        let parallel = json!({"text": "Wait.", "calls": [["shout", {"text": "é"}], ["fail", {}], ["awkward", {}], ["shout", {"text": "b"}]]});
        mock.script([parallel, calls("version", json!({})), says("Got RESULTS")]);
        let answer = ask().json();
        assert_eq!(
            (&answer["content"], &answer["usage"]["totalTokens"]),
            (&json!("Got 1.0.0"), &json!(330)),
            "{provider}"
        );
        let (requests, messages) = (mock.requests(), mock.requests()[1]["messages"].take());
        let texts = column(&messages, "text");
        assert_eq!((texts[0], &requests[0]["model"]), ("Brief.", &json!(model)));
        let results = &texts[texts.len() - 4..];
        assert!(
            results[0] == r#"{"loud":"É"}"#
                && results[1].contains("out of order")
                && results[2..] == ["ok", r#"{"loud":"B"}"#],
            "{results:?}"
        );
        assert_eq!(texts.iter().filter(|text| **text == "Wait.").count(), turn, "{provider}");
        for ending in ["length", "none"] {
            mock.script([calls("version", json!({})), json!({"text": "Half of", "ending": ending})]);
            assert_eq!(ask().fails_with("was cut off").stdout, "", "{provider}");
        }
    }
    let usage = yard.shell("agent usage --json").json();
    let of = |model: &str| usage.as_array().unwrap().iter().find(|row| row["model"] == model).unwrap();
    assert_eq!((&of("ollama:qwen3:8b")["requests"], &of("ollama:qwen3:8b")["cost"]), (&json!(7), &json!(0.0)));
    let (input, output) =
        ["inputTokens", "outputTokens"].map(|name| of("openai:gpt-4o")[name].as_f64().unwrap()).into();
    assert!((of("openai:gpt-4o")["cost"].as_f64().unwrap() - (2.5 * input + 10.0 * output) / 1e6).abs() < 1e-9);
}

#[test]
fn the_mocks_refuse_what_their_providers_do() {
    let (mock, user) = (ModelMock::start(), json!({"role": "user", "content": "a"}));
    let chat = |messages: Value, name: &str| json!({"model": "m", "stream": true, "messages": messages, "tools": [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}]});
    let call = json!({"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": {"name": "a", "arguments": "{}"}}]});
    let claude = json!({"model": "m", "stream": true, "max_tokens": 9, "messages": [user], "tools": [{"name": "a", "input_schema": {"type": "object", "anyOf": []}}]});
    let gemini =
        json!({"contents": [{"role": "user", "parts": [{"functionResponse": {"name": "a", "response": {}}}]}]});
    for (path, body, words) in [
        ("/openai/v1/chat/completions", chat(json!([user]), "a::b"), "does not match"),
        ("/groq/openai/v1/chat/completions", chat(json!([user, call, user]), "a"), "no response"),
        ("/mistral/v1/chat/completions", chat(json!([user, call]), "a"), "call_1 does not match"),
        ("/anthropic/v1/messages", claude, "anyOf"),
        ("/google/v1beta/models/m:streamGenerateContent?alt=sse", gemini, "must equal"),
        ("/ollama/api/chat", chat(json!([user, call]), "a"), "arguments"),
    ] {
        mock.post(path, body).fails(400, words);
    }
}

#[test]
fn a_model_that_is_busy_down_or_dear_is_waited_for_or_reported() {
    let yard = TestYard::new().env("TOOLYARD_MODEL", "").env("OPENAI_API_KEY", "").env("OPENAI_BASE_URL", "");
    yard.shell("agent ask hello").fails_with("TOOLYARD_MODEL=provider:name");
    yard.shell("agent ask --model openai:gpt-4o hello").fails_with("toolyard secret set OPENAI_API_KEY");
    yard.shell("agent ask --model gpt-4o hello").fails_with("provider:name");
    assert_eq!(yard.shell("agent history --json").json(), json!([]));

    let mock = ModelMock::start();
    let own = format!(
        "[models]\ntime = '3s'\nretries = 2\nproviders.own = {{ url = '{}/openai/v1', key = 'OWN_KEY' }}",
        mock.url
    );
    let yard = yard.with_models(&mock).with(&own);
    let busy = |seconds: &str| json!({"status": 429, "headers": {"retry-after": seconds}});
    mock.script([busy("2"), json!({"status": 503}), says("At last")]);
    assert_eq!(yard.shell("agent ask hello").line(), "At last");
    let times: Vec<f64> = mock.requests().iter().map(|request| request["at"].as_f64().unwrap()).collect();
    assert!(times[1] - times[0] >= 2000.0);
    for (reply, words, tries) in [
        (busy("3600"), "answered 429", 1),
        (json!({"repeats": true}), "with no text", 3),
        (json!({"status": 500, "message": "on fire", "repeats": true}), "on fire", 3),
        (json!({"text": "a", "ending": "never"}), "said nothing for 3 s", 1),
    ] {
        mock.script([reply]);
        yard.shell("agent ask hello").fails_with(words);
        assert_eq!(mock.requests().len(), tries);
    }

    yard.set_secret("OWN_KEY", "a-mistaken-key");
    assert!(!yard.shell("agent ask --model own:any hello").fails_with("check OWN_KEY").stderr.contains("mistaken"));
    yard.set_secret("OWN_KEY", MODEL_KEY);
    mock.script([json!({"calls": [["search_tools", {"query": "owls"}]], "repeats": true})]);
    yard.shell("agent ask --model own:any --max-steps 2 hello").fails_with("limit of 2 steps");
    // Each request costs $0.00035.
    mock.script([json!({"calls": [["search_tools", {"query": "owls"}]], "repeats": true})]);
    yard.shell("agent ask --max-cost 0.001 hello").fails_with("spending cap of $0.001");
    assert_eq!(mock.requests().len(), 3);
    yard.with("models.daily_cost = 0.001").shell("agent ask hello").fails_with("today's use of models");
    assert_eq!(mock.requests().len(), 3);
}
