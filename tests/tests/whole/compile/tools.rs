//! An outside tool that goes wrong. A shell script stands in for it.

use std::os::unix::fs::PermissionsExt;

use crate::desk::Desk;

/// What a batch says when `glslangValidator` does what `script` says. It must go on all the same.
fn error_output(script: &str) -> String {
    let desk = Desk::new();
    desk.write("glslangValidator", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(desk.path("glslangValidator"), PermissionsExt::from_mode(0o755))
        .unwrap();
    desk.write("a.comp", "#version 450\nvoid main() {}\n");
    let ran = desk.fails("compile a.comp collatz.spv -t gfx1030", 1, "a.comp: glslangValidator");
    assert!(ran.out.contains("s_endpgm"));
    ran.err
}

#[test]
fn a_failure_always_has_a_reason() {
    assert!(error_output("kill -SEGV $$").contains("SIGSEGV"));
    assert!(error_output("exit 3").contains("exit status: 3"));
    assert!(error_output("exit 0").contains("wrote no module"));
}

#[test]
#[cfg(target_os = "linux")]
fn time_and_memory_are_limited() {
    // The limits are set just after the tool starts, those on core dumps last.
    let wait = r#"until [ "$(ulimit -Hc)" = 0 ] && [ "$(ulimit -v)" != unlimited ]; do :; done"#;
    let printed = error_output(&format!("{wait}; echo $(ulimit -t) s, $(ulimit -v) KiB; exit 1"));
    assert!(printed.contains("7 s, 1572864 KiB"), "{printed}");
}
