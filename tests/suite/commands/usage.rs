use super::{fixtures::Dump, invoke};
use crate::harness::{program, run};

#[test]
fn mistakes_are_bad_usage() {
    for (arguments, words) in [
        ("--web.listen-address 127.0.0.1:0 status --demo", "--web.listen-address is for serving"),
        ("--label-allowlist team wait clusterprofile/x --demo", "--label-allowlist is for serving"),
        ("status --demo --web.listen-address 127.0.0.1:0", "unexpected argument"),
        ("status --demo clusterprofile/", "expected KIND/NAME"),
        ("status --demo profile/a/b/c", "expected KIND/NAME"),
        ("status --demo profile/a?b/c", "a namespace has"),
        ("status --demo -o yaml", "possible values: table, json"),
        ("wait --demo", "say what to wait for"),
        ("wait --demo clusterprofile/x --timeout 0s", "above zero"),
        ("wait --demo clusterprofile/x --settle soon", "--settle"),
        ("--demo status --from-file x", "--demo"),
        ("--context x status --demo", "--demo"),
        ("stauts", "status"),
    ] {
        invoke(arguments).assert_fails(2, words);
    }
}

#[test]
fn shared_flags_go_on_either_side_of_the_command() {
    for arguments in ["--demo status", "status --demo"] {
        invoke(arguments).assert_prints(0, "ClusterProfile cert-manager stalled 10/12");
    }
    let dump = Dump::of_fleet();
    let repeated = invoke(&format!("-n status -n team-a status -n team-b {}", dump.flags()));
    repeated.assert_prints(0, "team-a/web empty 0/0 -\nProfile team-b/web");
}

#[test]
fn every_example_in_the_help_parses() {
    for command in ["", "status", "wait", "completions"] {
        let help = invoke(&format!("{command} --help")).stdout;
        let examples = help.split_once("Examples:\n").unwrap().1.lines();
        for example in examples {
            let arguments = example.split_once("rollout-exporter").unwrap().1;
            let arguments = arguments.split("  ").next().unwrap().split(['|', '>', ')']).next().unwrap();
            let words = ["rollout-exporter"].into_iter().chain(arguments.split_whitespace());
            let parsed = <rollout_exporter::cli::Cli as clap::Parser>::try_parse_from(words);
            assert_eq!(parsed.err().map(|error| error.to_string()), None, "{example}");
        }
    }
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let script = invoke("completions bash").stdout;
    let complete = |words: &str| {
        let ask = format!(
            "COMP_WORDS=(rollout-exporter {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p rollout-exporter | sed 's/.*-F //') \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD-1]}}\"
            echo \"${{COMPREPLY[*]}}\""
        );
        run(&mut program("bash"), &format!("{script}\n{ask}"))
    };
    assert_eq!(["sta", "wait --set", "status -o j"].map(complete), ["status\n", "--settle\n", "json\n"]);
    for shell in ["zsh", "fish"] {
        invoke(&format!("completions {shell}")).assert_prints(0, "settle");
    }
}
