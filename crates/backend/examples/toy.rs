//! A compiler to start from: a toy language, compiled for the GPU and run on the emulator.
//!
//! `cargo run -p lanefold-backend --example toy [-- PROGRAM]`
//!
//! A program is one expression over 32-bit numbers, which each lane evaluates with its own `id`:
//!
//! ```text
//! 7    id    (+ a b)    (- a b)    (* a b)    (& a b)    (>> a b)    (< a b)
//! (if condition then else)
//! (do ((name first next) ...) condition result)    steps the names until the condition holds
//! ```

use std::error::Error;
use std::iter::Peekable;

use lanefold_backend::cfg::Builder;
use lanefold_backend::ir::{Inst, Operand, Pseudo, Reg, RegClass, Resources};
use lanefold_backend::isa::{Opcode, Target, WaveSize, words_from_bytes};
use lanefold_backend::object::{Abi, ComputeStage, Interface, Stage, UserData};
use lanefold_backend::{Backend, Compiled, MachineShader, Options};
use lanefold_emu::{Device, Dispatch};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGET: Target = Target::GFX1100;
const LANES: u32 = 16;

/// How many steps of the Collatz sequence lead from `id + 1` to 1.
const COLLATZ: &str = "
    (do ((n (+ id 1) (if (& n 1) (+ (* 3 n) 1) (>> n 1)))
         (steps 0 (+ steps 1)))
        (< n 2)
        steps)";

fn main() -> Result<()> {
    let source = std::env::args().nth(1).unwrap_or(COLLATZ.to_owned());
    let compiled = compile(&source)?;
    println!("{}\n{:?}", compiled.listing(), run(&compiled)?);
    Ok(())
}

enum Expr {
    Atom(String),
    List(Vec<Expr>),
}

fn parse<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> Result<Expr> {
    match tokens.next().ok_or("the program ends too soon")? {
        "(" => {
            let mut items = Vec::new();
            while tokens.next_if_eq(&")").is_none() {
                items.push(parse(tokens)?);
            }
            Ok(Expr::List(items))
        }
        atom => Ok(Expr::Atom(atom.to_owned())),
    }
}

fn compile(source: &str) -> Result<Compiled> {
    let spaced = source.replace('(', " ( ").replace(')', " ) ");
    let mut tokens = spaced.split_whitespace().peekable();
    let program = parse(&mut tokens)?;
    if let Some(token) = tokens.next() {
        return Err(format!("`{token}` follows the program").into());
    }

    // The interface says what the launch puts in registers, and `p_start` gives those names.
    let mut interface = Interface::new("toy", Abi::Vulkan, Stage::Compute(ComputeStage::default()));
    let first = interface.push_user_sgpr(UserData::PushConstantWord(0));
    interface.push_user_sgpr(UserData::PushConstantWord(4));
    let mut b = Builder::new(TARGET, WaveSize::Wave32, Resources::default().workgroup_size(LANES));
    let results = b.new_def(RegClass::S2).fixed(Reg::sgpr(first));
    let id = b.new_def(RegClass::V1).fixed(Reg::vgpr(0));
    b.push(Inst::new(Pseudo::Start, &[results, id], &[]));

    let mut code = Codegen { b, names: vec![("id", id.operand())] };
    let value = code.expr(&program)?;
    let offset = code.op(Opcode::v_mul_lo_u32, RegClass::V1, &[id.operand(), Operand::constant(4)]);
    code.b.push(Inst::new(Opcode::global_store_dword, &[], &[offset, value, results.operand()]));

    let shader = MachineShader::new(code.b.finish(), interface);
    Ok(Backend::new().compile(shader, &Options::default())?)
}

/// Writes code as if for one lane. The back end adds the exec masks, and the copies that a constant
/// needs wherever the hardware takes none.
struct Codegen<'a> {
    b: Builder,
    /// The names in scope, the innermost last.
    names: Vec<(&'a str, Operand)>,
}

impl<'a> Codegen<'a> {
    fn expr(&mut self, expr: &'a Expr) -> Result<Operand> {
        use Expr::{Atom, List};
        match expr {
            Atom(atom) => match self.names.iter().rfind(|(name, _)| name == atom) {
                Some(&(_, value)) => Ok(value),
                None => Ok(Operand::constant(atom.parse().or(Err(format!("what is `{atom}`?")))?)),
            },
            List(items) => match &items[..] {
                [Atom(word), test, then, otherwise] if word == "if" => {
                    self.choose(test, then, otherwise)
                }
                [Atom(word), List(names), until, result] if word == "do" => {
                    self.repeat(names, until, result)
                }
                [Atom(operator), a, b] => self.binary(operator, a, b),
                _ => Err("expected an operator, `if` or `do`, with its operands".into()),
            },
        }
    }

    fn binary(&mut self, operator: &str, a: &'a Expr, b: &'a Expr) -> Result<Operand> {
        let (a, b) = (self.expr(a)?, self.expr(b)?);
        Ok(match operator {
            "+" => self.op(Opcode::v_add_nc_u32, RegClass::V1, &[a, b]),
            "-" => self.op(Opcode::v_sub_nc_u32, RegClass::V1, &[a, b]),
            "*" => self.op(Opcode::v_mul_lo_u32, RegClass::V1, &[a, b]),
            "&" => self.op(Opcode::v_and_b32, RegClass::V1, &[a, b]),
            ">>" => self.op(Opcode::v_lshrrev_b32, RegClass::V1, &[b, a]),
            "<" => {
                let mask = self.op(Opcode::v_cmp_lt_u32, self.b.function().lane_mask(), &[a, b]);
                let [no, yes] = [0, 1].map(Operand::constant);
                self.op(Opcode::v_cndmask_b32, RegClass::V1, &[no, yes, mask])
            }
            _ => return Err(format!("there is no operator `{operator}`").into()),
        })
    }

    /// A branch on a lane mask is divergent. The phi after it gives each lane its own result.
    fn choose(&mut self, test: &'a Expr, then: &'a Expr, otherwise: &'a Expr) -> Result<Operand> {
        let mask = self.condition(test)?;
        self.b.begin_if(mask);
        let then = self.expr(then)?;
        self.b.begin_else();
        let otherwise = self.expr(otherwise)?;
        self.b.end();
        Ok(self.op(Pseudo::Phi, RegClass::V1, &[then, otherwise]))
    }

    /// A loop is left through a scope around it. Each lane keeps the VGPRs that it left with.
    fn repeat(&mut self, names: &'a [Expr], until: &'a Expr, result: &'a Expr) -> Result<Operand> {
        let mut variables = Vec::new();
        for name in names {
            let Expr::List(parts) = name else { return Err("expected (name first next)".into()) };
            let [Expr::Atom(name), first, next] = &parts[..] else {
                return Err("expected (name first next)".into());
            };
            variables.push((name, self.expr(first)?, next));
        }

        let (outer, done) = (self.names.len(), self.b.begin_scope());
        self.b.begin_loop();
        for &(name, first, _) in &variables {
            let value = self.op(Pseudo::Phi, RegClass::V1, &[first]);
            self.names.push((name, value));
        }
        let mask = self.condition(until)?;
        self.b.begin_if(mask);
        self.b.exit(done);
        self.b.end();
        let next: Result<Vec<_>> = variables.iter().map(|&(.., next)| self.expr(next)).collect();
        self.b.end_loop(next?);
        self.b.end();

        let result = self.expr(result);
        self.names.truncate(outer);
        result
    }

    /// The lane mask of the lanes in which `test` is not zero.
    fn condition(&mut self, test: &'a Expr) -> Result<Operand> {
        let operands = [Operand::constant(0), self.expr(test)?];
        Ok(self.op(Opcode::v_cmp_ne_u32, self.b.function().lane_mask(), &operands))
    }

    fn op(
        &mut self,
        op: impl Into<lanefold_backend::ir::Op>,
        class: RegClass,
        operands: &[Operand],
    ) -> Operand {
        let def = self.b.new_def(class);
        self.b.push(Inst::new(op, &[def], operands));
        def.operand()
    }
}

/// Runs one workgroup, and gives each lane's result.
fn run(compiled: &Compiled) -> Result<Vec<u32>> {
    let mut device = Device::new(TARGET);
    let program = device.load(compiled.object())?;
    let bytes = 4 * LANES as usize;
    let results = device.memory_mut().allocate(bytes)?;

    // The back end may have padded the user SGPRs; the metadata says how many there are.
    let mut user_data = vec![results as u32, (results >> 32) as u32];
    user_data.resize(compiled.metadata().interface.user_sgpr_count() as usize, 0);
    device.dispatch(&program, &Dispatch::new([1, 1, 1]).with_user_data(&user_data))?;
    Ok(words_from_bytes(&device.memory().bytes(results, bytes)?)?)
}

#[test]
fn each_lane_takes_its_own_way_through_the_loop() -> Result<()> {
    let steps = [0, 1, 7, 2, 5, 8, 16, 3, 19, 6, 14, 9, 9, 17, 17, 4];
    assert_eq!(run(&compile(COLLATZ)?)?, steps);
    assert_eq!(run(&compile("(* 1000 2000)")?)?, [2_000_000; 16]);
    Ok(())
}
