//! Reviews, questions, answers and ideas, and their moderation.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{PostFilter, PostReport, StoredPost, Window, new_id};
use toolyard_types::{ContentHash, ErrorKind, Result, Scope};

use crate::{Caller, Registry};

const MAX_CHARACTERS: usize = 4000;
const MAX_POSTS_A_DAY: u32 = 200;
const MAX_ANSWERS: u32 = 50;
const REPORTS_SHOWN: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PostKind {
    Review,
    Question,
    Answer,
    Idea,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum IdeaStatus {
    Open,
    Planned,
    Done,
    Declined,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewPost {
    pub kind: PostKind,
    /// `tool:ID`, `collection:ID` or `agent:ID`. An idea has none.
    pub subject: Option<String>,
    /// For an answer.
    pub question_id: Option<String>,
    /// For a review, from 1 to 5. A second review takes the place of the first.
    pub rating: Option<u8>,
    #[serde(default)]
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Moderation {
    /// Either answer closes its reports.
    pub is_hidden: Option<bool>,
    pub status: Option<IdeaStatus>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Post {
    pub id: String,
    pub kind: String,
    pub author: String,
    pub is_own: bool,
    pub rating: Option<i64>,
    pub text: String,
    /// Only its author and admins see one that is.
    pub is_hidden: bool,
    pub created_at: DateTime<Utc>,
    /// This and the next two are for an idea.
    pub status: String,
    pub votes: i64,
    pub has_own_vote: bool,
    /// Of a question, oldest first.
    pub answers: Vec<Post>,
    /// Only the list for moderation has them.
    pub reports: Vec<String>,
}

impl PostKind {
    fn as_str(self) -> &'static str {
        ["review", "question", "answer", "idea"][self as usize]
    }
}

fn checked_text(typed: &str, is_needed: bool) -> Result<String> {
    match typed.trim().replace("\r\n", "\n") {
        text if text.is_empty() && is_needed => Err(ErrorKind::Usage.error("the text is empty")),
        text if text.chars().count() > MAX_CHARACTERS => {
            Err(ErrorKind::Usage.error(format!("the text has more than {MAX_CHARACTERS} characters")))
        }
        text => Ok(text),
    }
}

impl Registry {
    pub async fn add_post(&self, caller: &Caller, new: NewPost) -> Result<Post> {
        let mut post = StoredPost {
            id: new_id(),
            owner_id: caller.user.clone(),
            subject: String::new(),
            kind: new.kind.as_str().into(),
            parent_id: None,
            rating: None,
            text: checked_text(&new.text, new.kind != PostKind::Review)?,
            status: if new.kind == PostKind::Idea { "open" } else { "" }.into(),
            is_hidden: false,
            created_at: Utc::now(),
        };
        let own = PostFilter { author: Some(&caller.user), ..PostFilter::default() };
        let oldest = self.store.posts(own, Window { offset: MAX_POSTS_A_DAY - 1, limit: 1 }).await?.pop();
        if let Some(wait) = oldest.and_then(|it| (it.created_at + chrono::Days::new(1) - Utc::now()).to_std().ok()) {
            return Err(ErrorKind::TooMany
                .error(format!("one user can post {MAX_POSTS_A_DAY} times a day"))
                .retry_after(wait));
        }
        if new.kind != PostKind::Idea {
            let subject = self.subject(caller, new.subject.as_deref().unwrap_or_default()).await?;
            if new.kind == PostKind::Review && self.viewer(caller).await?.owners.contains(&subject.owner) {
                return Err(ErrorKind::Denied.error("you cannot review what is your own"));
            }
            post.subject = subject.key;
        }
        if new.kind == PostKind::Review {
            let rating = new.rating.filter(|rating| (1..=5).contains(rating));
            post.rating =
                Some(rating.ok_or_else(|| ErrorKind::Usage.error("a review has a rating from 1 to 5"))?.into());
            post.id = ContentHash::of_parts([&caller.user, &post.subject]).as_str()[..32].into();
            post.is_hidden = self.store.post(&post.id).await?.is_some_and(|earlier| earlier.is_hidden);
        }
        if new.kind == PostKind::Answer {
            post.parent_id = Some(self.open_question(&post.subject, &new.question_id.unwrap_or_default()).await?);
        }
        self.store.put_post(post.clone()).await?;
        self.describe_post(caller, post).await
    }

    async fn open_question(&self, subject: &str, id: &str) -> Result<String> {
        let is_meant = |post: &StoredPost| post.subject == subject && post.kind == "question" && !post.is_hidden;
        let question = self.store.post(id).await?.filter(is_meant);
        let question = question.ok_or_else(|| ErrorKind::NotFound.error("that subject has no question of that id"))?;
        let answers = PostFilter { parent: Some(id), ..PostFilter::default() };
        match self.store.posts(answers, Window { offset: MAX_ANSWERS - 1, limit: 1 }).await?.is_empty() {
            true => Ok(question.id),
            false => Err(ErrorKind::Conflict.error(format!("a question takes {MAX_ANSWERS} answers; ask a new one"))),
        }
    }

    /// Ideas by their votes, and the rest newest first.
    pub async fn posts(
        &self,
        caller: &Caller,
        kind: PostKind,
        subject: Option<&str>,
        window: Window,
    ) -> Result<Vec<Post>> {
        let by_votes = kind == PostKind::Idea;
        let key = if by_votes { String::new() } else { self.subject(caller, subject.unwrap_or_default()).await?.key };
        let (reader, mut posts) = (Some(caller.user.as_str()), Vec::new());
        let filter =
            PostFilter { subject: Some(&key), kind: Some(kind.as_str()), reader, by_votes, ..PostFilter::default() };
        for row in self.store.posts(filter, window).await? {
            let mut post = self.describe_post(caller, row).await?;
            if kind == PostKind::Question {
                let answers = PostFilter { parent: Some(&post.id), reader, ..PostFilter::default() };
                for answer in self.store.posts(answers, Window::first(MAX_ANSWERS)).await?.into_iter().rev() {
                    post.answers.push(self.describe_post(caller, answer).await?);
                }
            }
            posts.push(post);
        }
        Ok(posts)
    }

    pub async fn has_posted(&self, user: &str) -> Result<bool> {
        let own = PostFilter { author: Some(user), ..PostFilter::default() };
        Ok(!self.store.posts(own, Window::first(1)).await?.is_empty())
    }

    /// One that is hidden stays, or its author could post it afresh.
    pub async fn delete_post(&self, caller: &Caller, id: &str) -> Result<()> {
        let post = self.stored_post(id).await?;
        if post.owner_id != caller.user || post.is_hidden {
            caller.need(Scope::Admin)?;
        }
        self.store.remove_post(id).await
    }

    pub async fn report_post(&self, caller: &Caller, id: &str, reason: &str) -> Result<()> {
        let (post_id, reason) = (self.stored_post(id).await?.id, checked_text(reason, true)?);
        self.store.put_report(PostReport { post_id, owner_id: caller.user.clone(), reason }).await
    }

    /// Those that are reported, and then those that are hidden.
    pub async fn posts_to_moderate(&self, caller: &Caller, window: Window) -> Result<Vec<Post>> {
        caller.need(Scope::Admin)?;
        let mut posts = Vec::new();
        for row in self.store.posts(PostFilter { for_moderation: true, ..PostFilter::default() }, window).await? {
            let mut post = self.describe_post(caller, row).await?;
            for report in self.store.reports(&post.id, Window::first(REPORTS_SHOWN)).await? {
                post.reports.push(format!("{}: {}", self.name_of(&report.owner_id).await?, report.reason));
            }
            posts.push(post);
        }
        Ok(posts)
    }

    pub async fn moderate(
        &self,
        caller: &Caller,
        id: &str,
        Moderation { is_hidden, status }: Moderation,
    ) -> Result<()> {
        caller.need(Scope::Admin)?;
        let mut post = self.stored_post(id).await?;
        if let Some(status) = status {
            if post.kind != PostKind::Idea.as_str() {
                return Err(ErrorKind::Usage.error("only an idea has a status"));
            }
            post.status = ["open", "planned", "done", "declined"][status as usize].into();
        }
        post.is_hidden = is_hidden.unwrap_or(post.is_hidden);
        self.store.put_post(post).await?;
        if is_hidden.is_some() { self.store.remove_reports(id).await } else { Ok(()) }
    }

    async fn stored_post(&self, id: &str) -> Result<StoredPost> {
        self.store.post(id).await?.ok_or_else(|| ErrorKind::NotFound.error("there is no post of that id"))
    }

    async fn describe_post(&self, caller: &Caller, row: StoredPost) -> Result<Post> {
        let StoredPost { id, owner_id, subject, kind, rating, text, status, is_hidden, created_at, .. } = row;
        let (votes, has_own_vote) =
            if subject.is_empty() { self.store.stars(&caller.user, &id).await? } else { (0, false) };
        let (author, is_own) = (self.name_of(&owner_id).await?, owner_id == caller.user);
        let (answers, reports) = Default::default();
        Ok(Post {
            id,
            kind,
            author,
            is_own,
            rating,
            text,
            is_hidden,
            created_at,
            status,
            votes,
            has_own_vote,
            answers,
            reports,
        })
    }
}
