//! Machine IR as a front end might write it: with no annotations, and with any operands.

mod effects;
mod every_opcode;
mod launch;
mod legalize;

use lanefold_backend::object::{Interface, Stage, UserData};
use lanefold_backend::{Backend, Compiled, Error, MachineShader, Options};

/// The launch that the tests' bodies start with.
const START: &str = "%p:s2@!s[0:1], %a:s1@!s2, %b:s1@!s3, %id:v1@!v0 = p_start";

/// A structured shader of one block. `head` is a configuration, such as `gfx900 wave64`, and
/// perhaps resources. Its four user SGPRs are push constants.
fn shader(head: &str, body: &str) -> MachineShader {
    let (configuration, resources) =
        head.split_once(", ").unwrap_or((head, "workgroup_size=32 lds_bytes=256"));
    let text = format!(
        "lanefold-ir 1 {configuration} structured\nresources {resources}\nb0:\n{START}\n{body}\np_end"
    );
    let bare: MachineShader = text.parse().unwrap_or_else(|error| panic!("{error}"));
    with_interface(&bare, |interface| {
        (0..4).for_each(|word| _ = interface.push_user_sgpr(UserData::PushConstantWord(4 * word)));
    })
}

fn with_interface(shader: &MachineShader, change: impl FnOnce(&mut Interface)) -> MachineShader {
    let mut interface = shader.interface().clone();
    change(&mut interface);
    MachineShader::new(shader.function().clone(), interface)
}

fn compile(shader: MachineShader) -> Result<Compiled, Error> {
    Backend::new().compile(shader, &Options::default().validate(true))
}

/// The listing, without hints and the closing `s_endpgm`.
fn listing(head: &str, body: &str) -> String {
    let listing = compile(shader(head, body)).unwrap_or_else(|error| panic!("{error}")).listing();
    let is_noise =
        |line: &&str| ["s_endpgm", "s_delay_alu", "s_clause"].iter().any(|it| line.starts_with(it));
    Vec::from_iter(listing.lines().map(str::trim).filter(|line| !is_noise(line))).join("\n")
}

fn kills(compiled: &Compiled) -> bool {
    matches!(&compiled.metadata().interface.stage, Stage::Fragment(stage) if stage.kills)
}
