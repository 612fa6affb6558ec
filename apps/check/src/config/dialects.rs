//! Reads v2, v1 and the early dialect. Their keys do not clash, so a file need not say which it is in.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use toolyard_types::Result;

use super::{Block, Config, DOMAIN, Document, Domain, OwnRules, Rule, Semantic, Validator, merged};

const SHARED_RULES: &str = "domain_rules";
const DOMAIN_KEYS: &[&str] = &["entities", "measures", "semantics", "signals"];
const VALIDATOR_KEYS: &[&str] = &["command", "config", "name"];
const TOP_KEYS: &[&str] = &["name", "blocks", "philosophy", "domain", "validators", "sources", "cache", SHARED_RULES];
const BLOCK_KEYS: &[&str] = &["path", "inputs", "outputs", "exclude", "skip_validators", "validators", SHARED_RULES];

#[derive(Deserialize)]
struct Measure {
    constraints: Vec<String>,
}

#[derive(Deserialize)]
struct PipelineStep {
    id: Option<String>,
    run: Option<String>,
    #[serde(default)]
    run_many: Vec<String>,
}

impl Document {
    pub fn config(&self) -> Result<Config> {
        if !self.value.is_object() {
            return Err(self.fault(&[], "expected a map with `name` and `blocks`"));
        }
        if let Some(stray) = [&["rules"][..], &[DOMAIN, "rules"]].into_iter().find(|path| self.get(path).is_some()) {
            return Err(self.fault(stray, "rules for every block go under `blocks.domain_rules`"));
        }
        let rules = |path: &[&str]| self.typed::<Vec<Rule>>(path).map(Option::unwrap_or_default);
        let mut shared = [rules(&[SHARED_RULES])?, rules(&["blocks", SHARED_RULES])?].concat();
        let mut validators = self.validators()?;
        for (place, validator) in validators.iter_mut().flatten().enumerate() {
            let path = ["validators", &place.to_string(), "config", "rules"];
            if validator.command.as_ref().is_some_and(|line| line.trim().is_empty()) {
                return Err(self.fault(&path[..2], "its command is empty"));
            }
            let stray = [&path[..2], &path[..3]]
                .into_iter()
                .flat_map(|above| ["rules", "rule", "Rules"].map(|key| [above, &[key]].concat()));
            if let Some(stray) = stray
                .filter(|stray| *stray != path)
                .find(|stray| crate::plan::is_domain(validator) && self.get(stray).is_some())
            {
                return Err(self.fault(&stray, "rules go under `config.rules`"));
            }
            if crate::plan::is_domain(validator) && validator.config.is_some() {
                let (_, own) = (self.typed::<Map<String, Value>>(&path[..3])?, rules(&path)?);
                if validator.name.starts_with(DOMAIN) {
                    shared.extend(own);
                    validator.config = None;
                }
            }
        }
        Ok(Config {
            name: self.typed(&["name"])?.or(self.typed(&["project", "name"])?),
            philosophy: self.typed(&["philosophy"])?.unwrap_or_default(),
            domain: self.domain()?,
            rules: merged(&shared),
            validators,
            ai: self.typed(&["ai"])?,
            cache: self.typed(&["cache"])?,
            blocks: self.blocks()?,
        })
    }

    fn keys(&self, key: &str) -> Result<impl Iterator<Item = &str>> {
        match self.get(&[key]) {
            None | Some(Value::Object(_)) => {
                Ok(self.value[key].as_object().into_iter().flat_map(Map::keys).map(String::as_str))
            }
            Some(_) => Err(self.fault(&[key], "expected a map")),
        }
    }

    fn domain(&self) -> Result<Domain> {
        let _ = self.keys(DOMAIN)?;
        let mut semantics: IndexMap<String, Semantic> = self.typed(&[DOMAIN, "signals"])?.unwrap_or_default();
        semantics.extend(self.typed::<IndexMap<_, _>>(&[DOMAIN, "semantics"])?.unwrap_or_default());
        for (id, measure) in self.typed::<IndexMap<String, Measure>>(&[DOMAIN, "measures"])?.unwrap_or_default() {
            let description = &mut semantics.entry(id).or_default().description;
            *description = format!("{description}\n{}", measure.constraints.join("\n")).trim().into();
        }
        Ok(Domain { entities: self.typed(&[DOMAIN, "entities"])?.unwrap_or_default(), semantics })
    }

    fn blocks(&self) -> Result<IndexMap<String, Block>> {
        let root: Option<String> = self.typed(&["root"])?.or(self.typed(&["targets", "discover", "root"])?);
        let mut blocks = IndexMap::new();
        for name in self.keys("blocks")?.filter(|name| *name != SHARED_RULES) {
            let Some(mut block) = self.typed::<Block>(&["blocks", name])? else { continue };
            block.path = block.path.or_else(|| Some(format!("{}/{name}", root.as_ref()?.trim_end_matches('/'))));
            if let Some(rules) = block.domain_rules.take() {
                block.validators.insert(DOMAIN.into(), OwnRules { rules, replace: true, rest: Map::new() });
            }
            blocks.insert(name.into(), block);
        }
        Ok(blocks)
    }

    fn validators(&self) -> Result<Option<Vec<Validator>>> {
        let read = |(place, entry): (usize, &Value)| match entry {
            Value::String(name) => Ok(Validator { name: name.clone(), ..Validator::default() }),
            _ => self.typed(&["validators", &place.to_string()]).map(Option::unwrap_or_default),
        };
        match self.get(&["validators"]) {
            None => Ok(None),
            Some(Value::Array(entries)) if entries.is_empty() => {
                Err(self.fault(&["validators"], "with none, every block would pass"))
            }
            Some(Value::Array(entries)) => entries.iter().enumerate().map(read).collect::<Result<_>>().map(Some),
            Some(Value::Object(_)) => self.early_validators().map(Some),
            Some(_) => Err(self.fault(&["validators"], "expected a list")),
        }
    }

    /// They are in groups, and a pipeline, if there is one, picks those that run.
    fn early_validators(&self) -> Result<Vec<Validator>> {
        let groups: IndexMap<String, Vec<Validator>> = self.typed(&["validators"])?.unwrap_or_default();
        let Some(steps) = self.typed::<Vec<PipelineStep>>(&["pipeline", "steps"])? else {
            return Ok(groups.into_values().flatten().collect());
        };
        let mut picked = IndexMap::new();
        for PipelineStep { id, run, mut run_many } in steps {
            run_many.extend(run.or(id.filter(|_| run_many.is_empty())));
            for wanted in run_many {
                let all = groups.iter().flat_map(|(group, all)| all.iter().map(move |validator| (group, validator)));
                let mut found: Vec<Validator> = all
                    .filter(|(group, Validator { name, run, .. })| {
                        [*group, name, &format!("{group}.{name}")].contains(&&wanted) || run.as_ref() == Some(&wanted)
                    })
                    .map(|(_, validator)| validator.clone())
                    .collect();
                found.extend(found.is_empty().then(|| Validator { name: wanted, ..Validator::default() }));
                picked.extend(found.into_iter().map(|validator| (validator.name.clone(), validator)));
            }
        }
        Ok(picked.into_values().collect())
    }

    /// Unknown keys are allowed, so a misspelt one would switch its rules off without a word.
    pub fn misspellings(&self) -> Vec<String> {
        let blocks = self.value["blocks"].as_object().into_iter().flatten();
        let maps = blocks.map(|(name, block)| (vec!["blocks", name], block, BLOCK_KEYS));
        let validators = self.value["validators"].as_array().map_or(&[][..], Vec::as_slice);
        let places: Vec<String> = (0..validators.len()).map(|place| place.to_string()).collect();
        let validators =
            places.iter().zip(validators).map(|(place, it)| (vec!["validators", place], it, VALIDATOR_KEYS));
        let (maps, mut notes) =
            (maps.chain(validators).chain([(vec![DOMAIN], &self.value[DOMAIN], DOMAIN_KEYS)]), Vec::new());
        for (path, map, known) in [(Vec::new(), &self.value, TOP_KEYS)].into_iter().chain(maps) {
            for key in map.as_object().into_iter().flat_map(Map::keys).filter(|key| !known.contains(&key.as_str())) {
                let is_meant = |known: &&&str| {
                    known.len().abs_diff(key.len()) < 2
                        && map.get(known).is_none()
                        && strsim::osa_distance(&key.to_lowercase(), known) < 2
                };
                if let Some(meant) = known.iter().find(is_meant) {
                    let cause = format!("this key means nothing here; did you mean `{meant}`?");
                    notes.push(self.fault(&[&path[..], &[key]].concat(), &cause).message);
                }
            }
        }
        notes
    }
}
