use lanefold_cfg::{Function, Liveness};

use super::{RegisterCap, Scheduler};

const START: &str = "wave64 masked\nb0:\n%r:s4@!s[0:3], %t:s2@!s[4:5], %p:v1@!v0 = p_start\n";

fn load(result: &str, address: &str, access: &str) -> String {
    format!(
        "%{result}:v1 = buffer_load_dword %{address}, %r, undef:s1 ; memory(offen storage=buffer access={access})\n"
    )
}

fn store(data: &str) -> String {
    format!(
        "buffer_store_dword %{data}, %p, %r, undef:s1 ; memory(offen storage=buffer access=write)\n"
    )
}

fn scheduled(target: &str, body: &[&str], cap: RegisterCap) -> Function {
    let text = format!("lanefold-ir 1 {target} {START}{}p_end", body.concat());
    let mut function: Function = text.parse().unwrap();
    Scheduler::default().run(&mut function, cap);
    function.validate().unwrap();
    function
}

/// The second word of each operation's name.
fn outline(function: &Function) -> String {
    let names = function.insts().filter_map(|inst| inst.opcode()?.name().split('_').nth(1));
    names.collect::<Vec<_>>().join(" ")
}

fn schedule(body: &[&str], cap: RegisterCap) -> String {
    outline(&scheduled("gfx1030", body, cap))
}

/// A load and its use, then `between`, then a second load with its address and its use.
fn two_loads(between: &str, access: &str, cap: RegisterCap) -> String {
    let (first, second) = (load("a", "p", access), load("b", "q", access));
    let body = [
        &first,
        "%x:v1 = v_mul_f32 %a, %a\n",
        between,
        "%q:v1 = v_or_b32 64, %p\n",
        &second,
        "%y:v1 = v_add_f32 %x, %b\n",
        &store("y"),
    ];
    schedule(&body, cap)
}

#[test]
fn a_load_is_hoisted_with_its_address() {
    assert_eq!(two_loads("", "read", RegisterCap::default()), "or load load mul add store");
}

#[test]
fn only_a_constant_load_passes_a_store() {
    assert_eq!(
        two_loads(&store("x"), "read", RegisterCap::default()),
        "load or mul store load add store"
    );
    assert_eq!(
        two_loads(&store("x"), "read|constant", RegisterCap::default()),
        "or load load mul store add store"
    );
}

#[test]
fn nothing_that_needs_the_exec_mask_passes_a_write_of_exec() {
    let narrow = "exec = s_mov_b64 1:s2\n";
    assert_eq!(two_loads(narrow, "read", RegisterCap::default()), "load mul mov or load add store");
}

#[test]
fn a_tight_budget_keeps_the_order() {
    let cap = RegisterCap { vgprs: Some(4), sgprs: None };
    assert_eq!(two_loads("", "read", cap), "load mul or load add store");
}

#[test]
fn a_write_of_scc_moves_only_with_its_reader() {
    let body = [
        &load("a", "p", "read"),
        "%s:s1 = s_mov_b32 7\n%x:v1 = v_mul_f32 %a, %a\n%u:s1 = v_readfirstlane_b32 %x\n",
        "scc = s_cmp_eq_u32 %s, 0\n%w:s1 = s_cselect_b32 %u, 0, scc\n%y:v1 = v_add_f32 %w, %x\n",
        &store("y"),
    ];
    assert_eq!(
        schedule(&body, RegisterCap::default()),
        "load mov mul readfirstlane cmp cselect add store"
    );
}

#[test]
fn a_reader_stays_behind_a_load_that_waits_for_its_clause() {
    // The second load's address takes longer to make than the first load takes to return.
    let step = |n: u32| format!("%c{}:v1 = v_not_b32 %c{n}\n", n + 1);
    let body = [
        "%c0:v1 = v_not_b32 %p\n%a:v1 = ds_read_b32 %p\n",
        &(0..40).map(step).collect::<String>(),
        "%b:v1 = ds_read_b32 %c40\n%d:v1 = v_not_b32 %a\n%e:v1 = ds_read_b32 %d\n",
        "%y:v1 = v_add_f32 %b, %e\n",
        &store("y"),
    ];
    assert!(schedule(&body, RegisterCap::default()).ends_with("read add store"));
}

#[test]
fn chains_are_interleaved_where_a_dependency_costs_an_instruction() {
    let order = |target, detail: &str| {
        let chain =
            |name| format!("%{name}:v1 = v_log_f32 %p\n%{name}2:v1 = v_mov_b32 %{name}{detail}\n");
        let body = [&chain("a"), &chain("b"), "%y:v1 = v_add_f32 %a2, %b2\n", &store("y")];
        outline(&scheduled(target, &body, RegisterCap::default()))
    };
    let (apart, interleaved) = ("log mov log mov add store", "log log mov mov add store");
    assert_eq!(order("gfx1100", ""), interleaved);
    assert_eq!(order("gfx1030", ""), apart);
    assert_eq!(order("gfx900", ""), apart);
    assert_eq!(order("gfx900", " ; dpp(control=1)"), interleaved);
}

#[test]
fn neighbouring_descriptors_are_one_load() {
    let loads = |offset| {
        let descriptor = |name, offset| {
            format!(
                "%{name}:s4 = s_load_dwordx4 %t, undef:s1 ; memory(offset={offset} access=read|constant)\n"
            )
        };
        let body = [
            &descriptor("a", offset),
            &descriptor("b", 0),
            "%n:s1 = s_buffer_load_dword %a, undef:s1 ; memory(access=read|constant)\n",
            "buffer_store_dword %p, undef:v1, %b, %n ; memory(storage=buffer access=write)\n",
        ];
        schedule(&body, RegisterCap::default())
    };
    assert_eq!(loads(16), "load buffer store");
    assert_eq!(loads(32), "load load buffer store");
}

#[test]
fn lds_loads_sink_where_they_would_cost_occupancy() {
    let read = |n| format!("%a{n}:v1 = ds_read_b32 %p ; memory(offset={n} storage=shared)\n");
    let add = |n: u32| format!("%s{}:v1 = v_add_f32 %s{n}, %a{n}\n", n + 1);
    let [reads, sums]: [String; 2] = [(0..100).map(read).collect(), (0..100).map(add).collect()];
    let body = [&load("s0", "p", "read"), &reads[..], &sums, &store("s100")];
    let mut function = scheduled("gfx1030", &body, RegisterCap::default());
    let vgprs = Liveness::of(&mut function).max_demand().vgprs();
    assert!((16..=32).contains(&vgprs), "{vgprs} registers");
}
