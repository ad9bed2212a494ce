//! `lanefold vulkan`, with shell scripts for programs. It never loads the driver, so any file will do.

use std::io::{BufRead, BufReader};
use std::process::Command;

use lanefold_cli::driver;

use crate::desk::Desk;

const VULKAN: &str = "vulkan --target navi31 --driver driver.so";

fn desk(script: &str) -> Desk {
    let desk = Desk::new();
    desk.write("driver.so", "");
    desk.write("app.sh", script);
    desk
}

#[test]
fn the_program_gets_its_arguments_the_settings_and_no_other_driver() {
    let desk = desk(
        r#"echo "$* $LANEFOLD_TARGET $LANEFOLD_WAVE $LANEFOLD_THREADS $LANEFOLD_OPTIONS"
           echo "${LANEFOLD_DUMP-none} ${VK_LOADER_DRIVERS_SELECT-none} $NODEVICE_SELECT"
           test "$VK_DRIVER_FILES" = "$VK_ICD_FILENAMES" && echo "$VK_DRIVER_FILES""#,
    );
    let line = format!("{VULKAN} --wave 32 -j 3 --max-vgprs 24 -- /bin/sh app.sh --wave x");
    let stale = [("LANEFOLD_DUMP", "old"), ("VK_LOADER_DRIVERS_SELECT", "lvp*")];
    let output =
        String::from_utf8(desk.command(&line).envs(stale).output().unwrap().stdout).unwrap();
    let [settings, others, manifest] = output.lines().collect::<Vec<_>>()[..] else {
        panic!("{output}")
    };
    assert_eq!([settings, others], [r#"--wave x gfx1100 32 3 {"max_vgprs":24}"#, "none none 1"]);
    assert!(crate::read(manifest).contains("./driver.so"));
}

#[test]
fn the_status_is_the_programs_unless_that_hides_a_fault() {
    let run = format!("{VULKAN} -- /bin/sh app.sh");
    let fault = r#"echo fault >> "$LANEFOLD_FAULTS""#;
    desk("exit 0").succeeds(&run);
    desk("exit 42").fails(&run, 42, "");
    desk("kill -KILL $$").fails(&run, 128 + 9, "");
    desk(fault).fails(&run, 1, "the device found a fault");
    desk(&format!("{fault}; exit 3")).fails(&run, 3, "");
    desk("").fails(&format!("{VULKAN} -- ./app.sh"), 126, "cannot run ./app.sh");
}

#[test]
fn a_signal_reaches_the_program() {
    let desk = desk("trap 'exit 7' TERM; echo ready; while :; do /bin/sleep 0.05; done");
    let mut child = desk.command(&format!("{VULKAN} -- /bin/sh app.sh")).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let kill = Command::new("/bin/sh").args(["-c", &format!("kill {}", child.id())]).status();
    assert!(kill.unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

#[test]
fn statistics_start_empty_unless_the_program_does_not_start() {
    let desk = desk("");
    desk.write("a.jsonl", "earlier");
    desk.fails(&format!("{VULKAN} --stats a.jsonl -- absent"), 127, "cannot run absent");
    assert_eq!(desk.read("a.jsonl"), b"earlier");
    desk.succeeds(&format!("{VULKAN} --stats a.jsonl --dump a/b -- /bin/sh app.sh"));
    assert!(desk.read("a.jsonl").is_empty() && desk.path("a/b").is_dir());
}

#[test]
fn printed_variables_stay_text_and_outlast_the_command() {
    let (desk, name) = (desk(""), "it's$(x)`y`;.jsonl");
    let path = desk.path("").canonicalize().unwrap().join(name).display().to_string();
    let script = desk.succeeds(&format!("{VULKAN} --stats {name} --env"))
        + r#"test -f "$VK_DRIVER_FILES" && /bin/sh -c 'printf %s "$LANEFOLD_STATS"'"#;
    let output = Command::new("/bin/sh").args(["-c", &script]).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), path);
    let plain = desk.succeeds(&format!("{VULKAN} --stats {name} --env=plain"));
    assert!(plain.lines().any(|line| line == format!("LANEFOLD_STATS={path}")), "{plain}");
}

#[test]
fn what_cannot_work_is_refused() {
    let desk = desk("");
    for (flags, message) in [
        ("-t gfx942 --env", "accelerator"),
        ("-t gfx900 --wave 32 --env", "has no wave32"),
        ("-t gfx1100 --legacy-vertex --env", "needs a target of GFX10"),
        ("-t gfx900 --stats - --env", "a regular file"),
        ("-t gfx900 --env -- true", "cannot be used with"),
        ("-t gfx900", "COMMAND"),
    ] {
        desk.fails(&format!("vulkan --driver driver.so {flags}"), 2, message);
    }
    desk.fails("vulkan -t gfx900 --driver absent.so --env", 1, "no driver at absent.so");
    desk.write("icd.json", "{}");
    desk.fails("vulkan -t gfx900 --driver icd.json --env", 1, "not the driver's .so file");
}

#[test]
fn an_installed_command_finds_its_driver_or_says_how_to_get_it() {
    // A link, which is as quick as it is harmless to other tests, needs the same file system.
    let prefix = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let place = |folder: &str, name: &str| {
        std::fs::create_dir_all(prefix.path().join(folder)).unwrap();
        prefix.path().join(folder).canonicalize().unwrap().join(name)
    };
    let command = place("bin", "lanefold");
    std::fs::hard_link(env!("CARGO_BIN_EXE_lanefold-under-test"), &command).unwrap();
    let run = || Command::new(&command).args(["vulkan", "-t", "gfx900", "--env=plain"]).output();
    assert!(String::from_utf8(run().unwrap().stderr).unwrap().contains("cargo xtask install"));

    let manifest = place(driver::MANIFEST_FOLDER, driver::MANIFEST);
    std::fs::write(place(driver::LIBRARY_FOLDER, &driver::library_name()), "").unwrap();
    std::fs::write(&manifest, driver::installed_manifest().unwrap()).unwrap();
    let variables = String::from_utf8(run().unwrap().stdout).unwrap();
    assert!(
        variables.contains(&format!("VK_DRIVER_FILES={}\n", manifest.display())),
        "{variables}"
    );
}
