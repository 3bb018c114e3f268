//! The flags that follow from the library's table of settings.

use clap::{Arg, ArgAction, ArgMatches};
use serde_json::Value;
use shaderpipe::{Builder, Flag, Setting};

/// The settings that were given by flags, as TOML. With `CHECK`, those that only `check` heeds, or else the rest.
#[derive(Clone)]
pub struct SettingFlags<const CHECK: bool>(Vec<String>);

impl<const CHECK: bool> SettingFlags<CHECK> {
    pub fn apply(&self, builder: Builder) -> Builder {
        self.0.iter().fold(builder, Builder::assign)
    }

    /// Whether a switch was given. It then counts as not given.
    pub fn take_switch(&mut self, key: &str) -> bool {
        let given = format!("{key} = true");
        self.0
            .extract_if(.., |assignment| *assignment == given)
            .count()
            > 0
    }

    fn rows() -> impl Iterator<Item = (&'static Setting, Flag)> {
        let settings = Setting::all().filter(|setting| setting.is_for_check() == CHECK);
        settings.filter_map(|setting| Some((setting, setting.flag()?)))
    }
}

impl<const CHECK: bool> clap::Args for SettingFlags<CHECK> {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Self::rows().filter_map(|(setting, flag)| {
            let key = setting.key();
            let help = match setting.default().filter(|_| flag != Flag::Switch) {
                Some(default) => format!("{} [default: {default}]", setting.summary()),
                None => setting.summary().into(),
            };
            let arg = Arg::new(key).long(key).help(help.replace(['`', '"'], ""));
            Some(match flag {
                Flag::Switch => arg.action(ArgAction::SetTrue),
                Flag::Value(name) if key == "passes" => arg
                    .value_name(name)
                    .allow_hyphen_values(true)
                    .conflicts_with("preset"),
                Flag::Value(name) => arg.value_name(name),
                Flag::List(name) => arg
                    .value_name(name)
                    .value_delimiter(',')
                    .action(ArgAction::Append),
                _ => return None,
            })
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl<const CHECK: bool> clap::FromArgMatches for SettingFlags<CHECK> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let assignments = Self::rows().filter_map(|(setting, flag)| {
            let key = setting.key();
            // JSON's strings and lists are TOML's too.
            let value: Value = match flag {
                Flag::Switch => matches.get_flag(key).then_some(true)?.into(),
                Flag::Value(_) => matches.get_one::<String>(key)?.as_str().into(),
                Flag::List(_) => matches.get_many::<String>(key)?.cloned().collect(),
                _ => return None,
            };
            Some(format!("{key} = {value}"))
        });
        Ok(Self(assignments.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_flag_in_the_table_exists() {
        let mut cli = crate::Cli::command();
        cli.build();
        for setting in Setting::all() {
            let name = match setting.flag() {
                Some(Flag::Other(name)) => name,
                Some(_) => setting.key(),
                None => continue,
            };
            let command = if setting.is_for_check() {
                "check"
            } else {
                "build"
            };
            let mut flags = cli.find_subcommand(command).unwrap().get_arguments();
            assert!(
                flags.any(|flag| flag.get_long() == Some(name)),
                "{setting:?}"
            );
        }
    }
}
