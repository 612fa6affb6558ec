//! `toolyard motion ..`

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, FromArgMatches, Subcommand, value_parser};
use serde_json::{Value, json};
use toolyard_app::{Console, ui};
use toolyard_kinetics::{Clip, Motion, Report};
use toolyard_types::{Context, Error, ErrorKind, Json, Result, text};

use crate::shelf::{Shelf, id_of};
use crate::subject::{Subject, read_all, read_file, source_of};
use crate::{picture, writing};

#[derive(Args)]
pub(crate) struct Which {
    /// A JSON, YAML or VRMA file, a motion's id, or - for standard input
    motion: String,
    /// Retarget it to this VRM
    #[arg(long, value_name = "VRM")]
    model: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check motions frame by frame. Ends with 1 if there is an error
    #[command(alias = "validate")]
    Check {
        /// JSON, YAML or VRMA files, motions' ids, or - for standard input
        #[arg(required = true)]
        motions: Vec<String>,
        /// Check them on this VRM
        #[arg(long, value_name = "VRM")]
        model: Option<PathBuf>,
        /// Print the report, or a list of them if there are several
        #[arg(long)]
        json: bool,
    },
    /// Draw a contact sheet
    Render {
        #[command(flatten)]
        which: Which,
        /// The default is NAME.png
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// How many moments to show
        #[arg(long, default_value_t = picture::MOMENTS, value_parser = value_parser!(u8).range(1..=48))]
        moments: u8,
        /// Of each view, in pixels
        #[arg(long, default_value_t = picture::HEIGHT, value_parser = value_parser!(u16).range(80..=800))]
        height: u16,
    },
    /// Write a VRMA, or with a .glb name, the model with the motion in it
    Export {
        #[command(flatten)]
        which: Which,
        /// The default is NAME.vrma
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Keep a loop that travels where it is
        #[arg(long)]
        in_place: bool,
    },
    /// Turn a VRMA into a motion that can be edited
    Import {
        file: PathBuf,
        /// A new file. The default is standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print where each bone is, as JSON
    Pose {
        #[command(flatten)]
        which: Which,
        /// When, such as 0.5,1.2
        #[arg(long, required = true, value_delimiter = ',', value_name = "SECONDS")]
        at: Vec<f32>,
    },
    /// Have a model write a motion that passes the checks
    Create {
        /// What the figure does
        #[arg(required = true)]
        sentence: Vec<String>,
        /// A new file. The default is standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// The language model, as provider:name
        #[arg(long)]
        llm: Option<String>,
    },
    /// Start NAME.yaml
    New {
        name: String,
        #[arg(short, long)]
        description: Option<String>,
        #[arg(short, long, value_delimiter = ',')]
        tags: Vec<String>,
    },
    /// List your motions and the library's
    List {
        /// Only those with all these words
        words: Vec<String>,
        #[arg(long)]
        json: bool,
    },
    /// Print a motion's text
    Show { id: String },
    /// Store a motion, for the editor and the tools
    Save {
        /// A JSON, YAML or VRMA file, or - for standard input
        motion: String,
        /// The default comes from its name, or the file's
        #[arg(long)]
        id: Option<String>,
        /// Replace a stored motion of that id
        #[arg(long)]
        replace: bool,
    },
    /// Remove a stored motion
    Remove { id: String },
}

/// A file of that name, or else a motion of that id.
async fn bytes_of(shelf: &Shelf<'_>, motion: &str) -> Result<Vec<u8>> {
    match Path::new(motion) {
        _ if motion == "-" => read_all(std::io::stdin(), "standard input"),
        file if (file.exists() && !file.is_dir()) || motion.contains(['/', '.']) => read_file(file),
        _ => Ok(shelf.find(motion).await?.0.into()),
    }
}

fn stem(motion: &str) -> &str {
    Path::new(motion).file_stem().and_then(|stem| stem.to_str()).filter(|stem| *stem != "-").unwrap_or("motion")
}

impl Which {
    async fn read(&self, shelf: &Shelf<'_>) -> Result<Subject> {
        let model = self.model.as_deref().map(read_file).transpose()?;
        Ok(Subject { motion: bytes_of(shelf, &self.motion).await?, model })
    }

    /// Where its picture or export goes, which must be one of `endings`, and none of the inputs.
    fn destination(&self, output: Option<PathBuf>, endings: &[&str]) -> Result<PathBuf> {
        let file = output.unwrap_or_else(|| format!("{}.{}", stem(&self.motion), endings[0]).into());
        let real = file.canonicalize().ok();
        let mut inputs = [Path::new(&self.motion)].into_iter().chain(self.model.as_deref());
        if real.is_some() && inputs.any(|input| input.canonicalize().ok() == real) {
            let error = ErrorKind::Usage.error(format!("{} would be written over itself", file.display()));
            return Err(error.hint("name another file with -o"));
        }
        if !endings.iter().any(|ending| has_ending(&file, ending)) {
            return Err(ErrorKind::Usage.error(format!("{} must end in .{}", file.display(), endings.join(" or ."))));
        }
        Ok(file)
    }
}

fn has_ending(file: &Path, ending: &str) -> bool {
    file.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

fn write(file: &Path, bytes: &[u8], report: &Report, console: &dyn Console) -> Result<()> {
    toolyard_files::replace(file, bytes, toolyard_files::Keep::Document)?;
    console.remark(&format!("Wrote {}", file.display()));
    if !report.violations.is_empty() {
        let findings = ui::count(report.stats.total_violations, "finding");
        console.remark(&format!("It has {findings}, which `toolyard motion check` lists"));
    }
    Ok(())
}

fn refuse_existing(file: Option<&Path>) -> Result<()> {
    match file.filter(|file| file.exists()) {
        Some(file) => Err(ErrorKind::Conflict.error(format!("{} exists", file.display())).hint("choose another name")),
        None => Ok(()),
    }
}

/// A motion's text may have been edited by hand, so it is never written over.
fn hand_over(source: &str, file: Option<&Path>, console: &dyn Console) -> Result<()> {
    let Some(file) = file else { return console.text(source.trim_end()) };
    refuse_existing(Some(file))?;
    let written = std::fs::File::create_new(file).and_then(|mut new| new.write_all(source.as_bytes()));
    written
        .cannot(format_args!("write {}", file.display()))
        .map(|()| console.remark(&format!("Wrote {}", file.display())))
}

fn describe(name: &str, report: &Value) -> String {
    let mut lines = Vec::new();
    for violation in report["violations"].as_array().into_iter().flatten() {
        let field = |key: &str| violation[key].as_str().unwrap_or_default();
        lines.push(format!("{name}: {}: {} [{}]", field("severity"), field("message"), field("type")));
        lines.extend(violation["suggestion"].as_str().map(|hint| format!("  hint: {hint}")));
    }
    let count = |key: &str, noun| ui::count(&report["stats"][key], noun);
    let (errors, warnings) = (count("errorCount", "error"), count("warningCount", "warning"));
    lines.push(format!("{name}: {errors} and {warnings} in {}", count("framesChecked", "frame")));
    lines.join("\n")
}

async fn check(
    shelf: &Shelf<'_>,
    motions: &[String],
    model: Option<&Path>,
    as_json: bool,
    console: &dyn Console,
) -> Result<u8> {
    let (mut subject, mut reports) =
        (Subject { model: model.map(read_file).transpose()?, ..Subject::default() }, Vec::new());
    for motion in motions {
        subject.motion = bytes_of(shelf, motion).await?;
        let mut report = subject.report()?;
        if !as_json {
            console.text(&describe(motion, &report))?;
        }
        report["motion"] = json!(motion);
        reports.push(report);
    }
    match &reports[..] {
        [one] if as_json => console.json(&Json::of(one))?,
        _ if as_json => console.json(&Json::of(&reports))?,
        _ => {}
    }
    Ok(u8::from(reports.iter().any(|report| report["valid"] != true)))
}

pub(crate) fn starter(name: &str, description: &str, tags: &[String]) -> String {
    format!(
        "name: {}\ndescription: {}\ntags: {}\n{}",
        json!(name),
        json!(description),
        json!(tags),
        include_str!("starter.yaml")
    )
}

pub(crate) async fn dispatch(shelf: &Shelf<'_>, arguments: &ArgMatches, console: &dyn Console) -> Result<u8> {
    let command = Command::from_arg_matches(arguments).map_err(|fault| ErrorKind::Usage.error(fault.to_string()))?;
    match command {
        Command::Check { motions, model, json } => {
            return check(shelf, &motions, model.as_deref(), json, console).await;
        }
        Command::Render { which, output, moments, height } => {
            let (file, mut clip) = (which.destination(output, &["png"])?, which.read(shelf).await?.clip()?);
            if clip.name.is_empty() {
                clip.name = stem(&which.motion).into();
            }
            let report = clip.check();
            write(&file, &picture::png(&clip, &report, moments, height)?, &report, console)?;
        }
        Command::Export { which, output, in_place } => {
            let (file, subject) = (which.destination(output, &["vrma", "glb"])?, which.read(shelf).await?);
            let model = subject.vrm()?;
            let clip = subject.clip_on(model.as_ref())?;
            let (report, clip) = (clip.check(), if in_place { clip.in_place() } else { clip });
            let bytes = match model {
                _ if has_ending(&file, "vrma") => clip.to_vrma(),
                Some(model) => model.animated(&clip),
                None => {
                    return Err(ErrorKind::Usage.error("a .glb needs a model to move").hint("add --model FILE.vrm"));
                }
            };
            write(&file, &bytes, &report, console)?;
        }
        Command::Import { file, output } => {
            let mut clip = Clip::from_vrma(&read_file(&file)?)?;
            if clip.name.is_empty() {
                clip.name = stem(&file.to_string_lossy()).into();
            }
            hand_over(&clip.to_source(), output.as_deref(), console)?;
        }
        Command::Pose { which, at } => console.json(&Json::of(&which.read(shelf).await?.positions(&at)?))?,
        Command::Create { sentence, output, llm } => {
            refuse_existing(output.as_deref())?;
            let (source, _) = Box::pin(writing::create(shelf, &sentence.join(" "), llm.as_deref())).await?;
            hand_over(&source, output.as_deref(), console)?;
        }
        Command::New { name, description, tags } => {
            let file = PathBuf::from(format!("{}.yaml", id_of(&name)?));
            hand_over(&starter(&name, &description.unwrap_or_default(), &tags), Some(&file), console)?;
        }
        Command::List { words, json } => {
            let all = shelf.list(&words.join(" ")).await?;
            let width = all.iter().map(|listed| listed.id.chars().count()).max().unwrap_or(0);
            let line = |listed: &crate::shelf::Listed| {
                let (whose, about) = (if listed.is_own { "yours" } else { "library" }, &listed.about.description);
                format!(
                    "{:width$}  {whose:7}  {}",
                    listed.id,
                    text::head(about.lines().next().unwrap_or_default(), 100)
                )
            };
            match json {
                true => console.json(&Json::of(&all))?,
                false if all.is_empty() => console.remark("No motion has all those words."),
                false => console.text(&all.iter().map(line).collect::<Vec<_>>().join("\n"))?,
            }
        }
        Command::Show { id } => console.text(shelf.find(&id).await?.0.trim_end())?,
        Command::Save { motion, id, replace } => {
            let source = source_of(&bytes_of(shelf, &motion).await?)?;
            let name = Some(Motion::parse(&source)?.about.name).filter(|name| !name.is_empty());
            let id = id.or(name).unwrap_or_else(|| stem(&motion).into());
            let with_flags = |error: Error| match error.kind {
                ErrorKind::Conflict => error.hint("choose another with --id, or add --replace if it is yours"),
                _ => error,
            };
            console.text(&shelf.save(Some(&id), source, replace).await.map_err(with_flags)?)?;
        }
        Command::Remove { id } => shelf.remove(&id).await.map(|()| console.remark(&format!("Removed {id}")))?,
    }
    Ok(0)
}
