//! Writes objects, reads them back, and corrupts them.

use lanefold_isa::{Target, WaveSize, words_from_bytes};
use lanefold_object::*;

const S_ENDPGM: [u8; 4] = 0xbf81_0000_u32.to_le_bytes();

fn object(interface: Interface) -> CodeObject {
    let usage = Usage::new(9, 20, 16);
    let metadata = Metadata::new(Target::GFX1030, WaveSize::Wave64, interface, usage, 4);
    CodeObject::new(metadata, S_ENDPGM.repeat(3))
}

fn pixel_shader() -> CodeObject {
    let mut stage = FragmentStage::default();
    stage.inputs = PixelInputs::PERSPECTIVE_CENTER.union(PixelInputs::FRONT_FACE);
    stage.parameters.push(Parameter::new(Varying::Location(2), true));
    stage.colors.push(ColorExport::new(1, ExportFormat::Float16));
    let mut interface = Interface::new("main", Abi::Vulkan, Stage::Fragment(stage));
    interface.push_user_sgpr(UserData::DescriptorSet(1));
    interface.push_user_sgpr(UserData::PushConstantWord(8));
    interface.sets.push(SetLayout::new(1, [Binding::new(3, DescriptorKind::Image, 2, 0)]));
    object(interface)
}

fn kernel() -> CodeObject {
    let mut stage = ComputeStage::default();
    stage.workgroup_size = Some([8, 4, 1]);
    stage.workgroup_id = [true, false, true];
    stage.local_id_dimensions = 2;
    let mut interface = Interface::new("main", Abi::Hsa, Stage::Compute(stage));
    interface.push_user_sgpr(UserData::Arguments);
    interface.push_user_sgpr(UserData::ScratchAddress);
    interface.arguments = vec![
        Argument::new(0, 8, ArgumentKind::Buffer(BufferName::new(1, 2, 0))),
        Argument::new(8, 4, ArgumentKind::PushConstants),
        Argument::new(16, 8, ArgumentKind::BufferSize(BufferName::new(1, 2, 0))),
        Argument::new(24, 4, ArgumentKind::WorkgroupCount(0)),
    ];
    (interface.push_constant_bytes, interface.lds_bytes, interface.writes_memory) = (4, 100, true);
    object(interface)
}

#[test]
fn both_abis_survive_the_round_trip() {
    for written in [pixel_shader(), kernel()] {
        let read = CodeObject::parse(&written.to_elf()).unwrap();
        assert_eq!(read.shader("main"), written.shader("main"));
        assert_eq!(read.text(), written.text());
        assert_eq!(read.to_elf(), written.to_elf());
        assert_eq!(read.code(read.shader("main").unwrap()), S_ENDPGM);
    }
}

#[test]
fn a_kernels_registers_are_packed_as_the_hardware_reads_them() {
    let object = kernel();
    let kernel = object.shader("main").unwrap();
    assert_eq!((kernel.registers.rsrc1, kernel.registers.rsrc2), (0xc02c_0002, 0x0a89));
    assert_eq!(kernel.interface.scratch_offset_sgpr(Target::GFX1030), Some(6));
}

#[test]
fn pixel_inputs_are_packed_in_order() {
    let inputs = PixelInputs::PERSPECTIVE_CENTER
        .union(PixelInputs::PULL_MODEL)
        .union(PixelInputs::POSITION_Y)
        .union(PixelInputs::ANCILLARY);
    assert_eq!(inputs.vgpr(PixelInputs::POSITION_X), None);
    assert_eq!(inputs.vgpr(PixelInputs::ANCILLARY), Some(6));
    assert_eq!(inputs.vgpr_count(), 7);
}

#[test]
fn version_1_stays_readable() {
    let expected = pixel_shader();
    let json: Metadata = serde_json::from_str(include_str!("samples/version_1.json")).unwrap();
    let elf = CodeObject::parse(include_bytes!("samples/version_1.elf")).unwrap();
    assert_eq!(Some(&json), expected.shader("main"));
    assert_eq!(elf.shader("main"), expected.shader("main"));
    assert_eq!(elf.text(), S_ENDPGM.repeat(3));
}

#[test]
fn a_kernel_says_that_it_is_not_safe_against_replay() {
    let interface = kernel().shader("main").unwrap().interface.clone();
    let metadata = Metadata::new(Target::GFX900, WaveSize::Wave64, interface, Usage::default(), 4);
    let elf = CodeObject::new(metadata, S_ENDPGM.to_vec()).to_elf();
    let has = |text: &str| elf.windows(text.len()).any(|bytes| bytes == text.as_bytes());
    assert_eq!(elf[48..52], 0x22c_u32.to_le_bytes());
    assert!(has("amdgcn-amd-amdhsa--gfx900:xnack-") && has(".symtab"));
}

#[test]
fn a_later_version_is_refused() {
    let mut metadata = pixel_shader().shader("main").unwrap().clone();
    metadata.version = 7;
    let elf = CodeObject::new(metadata, S_ENDPGM.to_vec()).to_elf();
    assert_eq!(CodeObject::parse(&elf), Err(ReadError::UnknownVersion(7)));
}

/// The sample is `samples/clang.cl`, built with the command at its top.
#[test]
fn clangs_kernels_are_read() {
    let object = CodeObject::parse(include_bytes!("samples/clang.hsaco")).unwrap();
    let kernel = object.shader("fill").unwrap();
    assert_eq!((object.target(), kernel.wave), (Target::GFX1030, WaveSize::Wave32));
    assert_eq!(kernel.interface.user_sgpr(UserData::Arguments), Some(4));
    assert_eq!(
        kernel.interface.arguments[1],
        Argument::new(8, 4, ArgumentKind::Foreign("by_value".into()))
    );
    assert!(object.code(kernel).ends_with(&S_ENDPGM));
}

/// The table that the kernel of `samples/tables.cl` reads, found as its code finds it.
fn primes(object: &CodeObject) -> Vec<u32> {
    let kernel = object.shader("prime").unwrap();
    // Word 2 is `s_getpc_b64`, and two additions with literals follow.
    let words = object.code_words(kernel);
    let offset = i64::from(words[6] as i32) << 32 | i64::from(words[4]);
    let table =
        (object.text_address() + u64::from(kernel.code_offset) + 12).strict_add_signed(offset);
    let segment = object.segments().iter().rfind(|it| it.address <= table).unwrap();
    let bytes = &segment.contents[(table - segment.address) as usize..];
    words_from_bytes(&bytes[..size_of::<[u32; 8]>()]).unwrap()
}

#[test]
fn constants_stay_in_reach_whether_linked_or_not_and_when_written_again() {
    for file in [&include_bytes!("samples/tables.hsaco")[..], include_bytes!("samples/tables.o")] {
        let object = CodeObject::parse(file).unwrap();
        assert_eq!(primes(&object), [2, 3, 5, 7, 11, 13, 17, 19]);
        assert_eq!(CodeObject::parse(&object.to_elf()).unwrap(), object);
    }
}

/// The samples are `samples/variables.cl`. Clang reaches `exported` through the global offset table.
#[test]
fn variables_keep_their_values_and_pointers_whether_linked_or_not() {
    for file in
        [&include_bytes!("samples/variables.hsaco")[..], include_bytes!("samples/variables.o")]
    {
        let object = CodeObject::parse(file).unwrap();
        let [exported, pointer, zeros] = object.variables() else { panic!("{object:?}") };
        assert_eq!([&exported.name, &pointer.name, &zeros.name], ["exported", "pointer", "zeros"]);
        assert_eq!([exported.size, pointer.size, zeros.size], [4, 8, 4 << 28]);

        let segment = object.segments().iter().rfind(|it| it.address <= exported.address).unwrap();
        assert_eq!(segment.contents[(exported.address - segment.address) as usize], 7);
        assert!(object.segments().iter().map(|it| it.contents.len()).sum::<usize>() < file.len());

        let (data, got): (Vec<&Relocation>, Vec<_>) =
            object.relocations().iter().partition(|it| it.place == pointer.address);
        assert_eq!((data.len(), data[0].target), (1, zeros.address + 12));
        assert_eq!((got.len(), got[0].target), (1, exported.address));
        assert_eq!(object.to_elf(), file);
    }
}

#[test]
fn an_object_that_needs_a_linker_gives_only_its_metadata() {
    let file = include_bytes!("samples/counter.o");
    assert_eq!(CodeObject::parse(file), Err(ReadError::Unlinked("counter".into())));
    assert_eq!(CodeObject::parse_metadata(file).unwrap()[0].wave, WaveSize::Wave64);
}

#[test]
fn code_is_padded_as_far_as_the_chip_fetches_and_only_once() {
    const S_CODE_END: [u8; 4] = 0xbf9f_0000_u32.to_le_bytes();
    let interface = kernel().shader("main").unwrap().interface.clone();
    for (target, bytes) in [(Target::GFX900, 4), (Target::GFX1030, 256), (Target::GFX1100, 512)] {
        let metadata =
            Metadata::new(target, WaveSize::Wave64, interface.clone(), Usage::default(), 4);
        let padded = [S_ENDPGM.to_vec(), S_CODE_END.repeat(bytes / 4 - 1)].concat();
        let with_constants = [&padded[..], b"table"].concat();
        let text = |text: &[u8]| CodeObject::new(metadata.clone(), text.to_vec()).text().to_vec();
        assert_eq!(text(&S_ENDPGM), padded);
        assert_eq!(text(&padded), padded);
        assert_eq!(text(&with_constants), with_constants);
    }
}

#[test]
fn constants_may_end_in_a_partial_word_but_code_may_not() {
    let interface = kernel().shader("main").unwrap().interface.clone();
    let parse = |code_bytes| {
        let (target, wave) = (Target::GFX900, WaveSize::Wave64);
        let metadata = Metadata::new(target, wave, interface.clone(), Usage::default(), code_bytes);
        CodeObject::parse(&CodeObject::new(metadata, [&S_ENDPGM[..], b"ab"].concat()).to_elf())
    };
    assert_eq!(parse(4).unwrap().text_words(), [0xbf81_0000]);
    assert!(parse(6).unwrap_err().to_string().ends_with("ends in the middle of a word"));
}

#[test]
fn corruption_is_an_error_or_harmless() {
    let unlinked = include_bytes!("samples/variables.o").to_vec();
    let linked = include_bytes!("samples/variables.hsaco").to_vec();
    for elf in [pixel_shader().to_elf(), kernel().to_elf(), unlinked, linked] {
        for position in 0..elf.len() {
            assert!(CodeObject::parse(&elf[..position]).is_err());
            for flip in [0x01, 0x80, 0xff] {
                let mut corrupted = elf.clone();
                corrupted[position] ^= flip;
                let Ok(object) = CodeObject::parse(&corrupted) else { continue };
                for shader in object.shaders() {
                    assert_eq!(object.code(shader).len(), shader.code_bytes as usize);
                    assert!(shader.interface.launch_sgprs(shader.target, true) > 0);
                }
                assert!(CodeObject::is_elf(&object.to_elf()));
            }
        }
    }
}
