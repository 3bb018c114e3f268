//! Holds the constructors to an SMT solver: the normal form of an expression must equal the expression.

use std::fmt::Write;
use std::process::Command;

use shaderpipe_testkit::random::Rng;
use shaderpipe_testkit::tools::require;
use spirv::{GlslStd450Op as Glsl, Op};

use super::constants::{decode, encode};
use super::*;

/// An expression as a term, and as the solver reads it before any identity is applied.
#[derive(Clone)]
struct Value {
    term: Term,
    raw: String,
}

/// One choice of widths and of identities, and the queries made under it.
struct Theory {
    terms: Terms,
    int: Term,
    float: Term,
    script: String,
    queries: Vec<String>,
}

/// The solver's default between `push` and `pop` is far slower on floats and on products.
const TACTIC: &str = "(then (using-params simplify :som true) default)";

const VARIABLES: [&str; 9] = ["x", "y", "z", "a", "b", "p", "q", "r", "t"];

impl Theory {
    fn new(int: Term, float: Term, floats: Floats, may_refine: bool) -> Self {
        let mut terms = Terms::default();
        terms.reset(1024, i64::MAX);
        (terms.floats, terms.may_refine) = (floats, may_refine);
        let (script, queries) = Default::default();
        let mut theory = Self {
            terms,
            int,
            float,
            script,
            queries,
        };
        for name in VARIABLES {
            let term = theory.parse(name).term;
            let sort = theory.sort(theory.terms.ty(term));
            writeln!(theory.script, "(declare-const {name} {sort})").unwrap();
        }
        // What an instruction gives where it is undefined.
        for ty in [I8, I16, I32, I64] {
            let (sort, width) = (theory.sort(ty), ty.width());
            writeln!(theory.script, "(declare-const undefined{width} {sort})").unwrap();
            if may_refine {
                writeln!(
                    theory.script,
                    "(assert (= undefined{width} (_ bv0 {width})))"
                )
                .unwrap();
            }
        }
        theory
    }

    fn is_real(&self) -> bool {
        self.terms.floats == Floats::Inexact
    }

    fn sort(&self, ty: Term) -> String {
        match ty {
            _ if ty == BOOL => "Bool".into(),
            _ if ty.is_integer() => format!("(_ BitVec {})", ty.width()),
            _ if ty.is_float() && self.is_real() => "Real".into(),
            _ if ty.is_float() => format!("Float{}", ty.width()),
            _ => format!("(Array {0} {0})", self.sort(self.int)),
        }
    }

    fn parse(&mut self, text: &str) -> Value {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        self.expression(&mut spaced.split_whitespace()).unwrap()
    }

    /// `None` at a closing parenthesis.
    fn expression<'a>(&mut self, tokens: &mut impl Iterator<Item = &'a str>) -> Option<Value> {
        let term = match tokens.next()? {
            ")" => return None,
            "(" => {
                let name = tokens.next()?;
                let args: Vec<Value> = std::iter::from_fn(|| self.expression(tokens)).collect();
                return Some(self.apply(name, &args));
            }
            "true" => TRUE,
            "false" => FALSE,
            "min" => self.terms.constant(self.int, 1 << (self.int.width() - 1)),
            "max" => self.terms.constant(self.int, self.int.ones() >> 1),
            token => match (
                VARIABLES.iter().position(|it| *it == token),
                token.parse::<i64>(),
            ) {
                (Some(at), _) => {
                    let four = self.terms.integer(4);
                    let array = self.terms.make_type(Op::TypeArray, &[self.int, four]);
                    let (int, float) = (self.int, self.float);
                    let ty = [int, int, int, float, float, BOOL, BOOL, BOOL, array][at];
                    let symbol = self.terms.leaf(Kind::Symbol, at as u32, 0, ty);
                    self.terms.as_value(symbol)
                }
                (_, Ok(number)) => self.terms.constant(self.int, number as u64),
                _ => {
                    let bits = encode(self.float, token.parse().unwrap()).unwrap();
                    self.terms.constant(self.float, bits)
                }
            },
        };
        let raw = self.print(term);
        Some(Value { term, raw })
    }

    fn apply(&mut self, name: &str, args: &[Value]) -> Value {
        let (name, suffix) = name.split_once(':').unwrap_or((name, ""));
        let terms: Vec<Term> = args.iter().map(|it| it.term).collect();
        let from = self.terms.ty(terms[0]);
        let is_test = ["Equal", "Than", "Is"].iter().any(|it| name.contains(it));
        let ty = match (name, suffix) {
            _ if is_test => BOOL,
            ("FConvert", "64") => F64,
            (_, "64") => I64,
            ("FConvert" | "ConvertUToF" | "ConvertSToF", _) | (_, "float") => self.float,
            ("UConvert" | "SConvert" | "ConvertFToU" | "ConvertFToS" | "Index", _) | (_, "int") => {
                self.int
            }
            ("Select", _) => self.terms.ty(terms[1]),
            _ => from,
        };
        let ops = (0..256)
            .filter_map(Op::from_u32)
            .map(|op| (format!("{op:?}"), op as u32));
        let functions = (0..90).filter_map(Glsl::from_u32);
        let mut tags = ops.chain(functions.map(|it| (format!("{it:?}"), tag::glsl(it))));
        let term = match name {
            "Select" => self.terms.select(TRUE, terms[0], terms[1], terms[2]),
            "Index" => self.terms.index(terms[0], terms[1]),
            "Update" => self.terms.insert(terms[0], &terms[1..2], terms[2]),
            _ => self.terms.scalar(
                Operator::named(tags.find(|it| it.0 == name).unwrap().1),
                ty,
                &terms,
            ),
        };
        let raws: Vec<&str> = args.iter().map(|it| it.raw.as_str()).collect();
        let raw = self.meaning(name, from, ty, &raws);
        Value { term, raw }
    }

    /// What the specification says that an instruction gives.
    fn meaning(&self, name: &str, from: Term, to: Term, args: &[&str]) -> String {
        let (width, wide) = (from.width(), to.width());
        let (zero, undefined) = (format!("(_ bv0 {width})"), format!("undefined{wide}"));
        let float = |ty: Term| match ty.width() {
            16 => "(_ to_fp 5 11)",
            32 => "(_ to_fp 8 24)",
            _ => "(_ to_fp 11 53)",
        };
        let shift =
            |op: &str| format!("(ite (bvult $1 (_ bv{width} {width})) ({op} $0 $1) {undefined})");
        let divide = |op: &str| format!("(ite (= $1 {zero}) {undefined} ({op} $0 $1))");
        let unordered = |op: &str| format!("(or (fp.isNaN $0) (fp.isNaN $1) ({op} $0 $1))");
        let form = match name {
            "FAdd" if self.is_real() => "(+ $0 $1)".into(),
            "FSub" if self.is_real() => "(- $0 $1)".into(),
            "FMul" if self.is_real() => "(* $0 $1)".into(),
            "FDiv" if self.is_real() => "(ite (= $1 0.0) 0.0 (/ $0 $1))".into(),
            "FNegate" if self.is_real() => "(- $0)".into(),
            "ShiftLeftLogical" => shift("bvshl"),
            "ShiftRightLogical" => shift("bvlshr"),
            "ShiftRightArithmetic" => shift("bvashr"),
            "UDiv" => divide("bvudiv"),
            "SDiv" => divide("bvsdiv"),
            "UMod" => divide("bvurem"),
            "SRem" => divide("bvsrem"),
            "SMod" => divide("bvsmod"),
            "UConvert" | "SConvert" if wide < width => format!("((_ extract {} 0) $0)", wide - 1),
            "UConvert" => format!("((_ zero_extend {}) $0)", wide - width),
            "SConvert" => format!("((_ sign_extend {}) $0)", wide - width),
            "FConvert" | "ConvertSToF" => format!("({} RNE $0)", float(to)),
            "ConvertUToF" => format!("({} RNE $0)", float(to).replace("to_fp", "to_fp_unsigned")),
            "ConvertFToU" => format!("((_ fp.to_ubv {wide}) RTZ $0)"),
            "ConvertFToS" => format!("((_ fp.to_sbv {wide}) RTZ $0)"),
            "Bitcast" if to.is_float() => format!("({} $0)", float(to)),
            "SAbs" => format!("(ite (bvslt $0 {zero}) (bvneg $0) $0)"),
            "FUnordEqual" => unordered("fp.eq"),
            "FUnordLessThan" => unordered("fp.lt"),
            "FUnordLessThanEqual" => unordered("fp.leq"),
            "FUnordGreaterThan" => unordered("fp.gt"),
            "FUnordGreaterThanEqual" => unordered("fp.geq"),
            _ => {
                let mut rows = MEANINGS
                    .split(';')
                    .filter_map(|row| row.trim().split_once(' '));
                rows.find(|row| row.0 == name).expect(name).1.to_owned()
            }
        };
        // Each operand is written once, however often its meaning uses it.
        let bindings = args
            .iter()
            .enumerate()
            .map(|(at, arg)| format!("(${at} {arg})"));
        format!("(let ({}) {form})", bindings.collect::<String>())
    }

    fn print(&self, term: Term) -> String {
        let node = self.terms.node(term);
        let args: Vec<String> = self
            .terms
            .args(term)
            .iter()
            .map(|&it| self.print(it))
            .collect();
        let (width, bits) = (node.ty.width(), self.terms.bits(term).unwrap_or(0));
        match node.kind {
            Kind::Constant if node.ty == BOOL => (term == TRUE).to_string(),
            Kind::Constant if node.ty.is_integer() => format!("(_ bv{bits} {width})"),
            Kind::Constant if self.is_real() => match decode(node.ty, bits).unwrap() {
                number if number.is_sign_negative() => format!("(- {:.30})", -number),
                number => format!("{number:.30}"),
            },
            Kind::Constant => self.meaning(
                "Bitcast",
                NONE,
                node.ty,
                &[&format!("(_ bv{bits} {width})")],
            ),
            Kind::Symbol => VARIABLES[node.tag as usize].into(),
            Kind::Branch | Kind::Gate => format!("(ite {})", args.join(" ")),
            Kind::Index => format!("(select {})", args.join(" ")),
            Kind::Update => format!("(store {})", args.join(" ")),
            Kind::Product => format!("(bvmul {})", args.join(" ")),
            Kind::Sum => args[1..].chunks(2).fold(args[0].clone(), |sum, pair| {
                format!("(bvadd {sum} (bvmul {} {}))", pair[0], pair[1])
            }),
            Kind::Tuple => args
                .iter()
                .enumerate()
                .fold("t".into(), |array, (at, part)| {
                    format!("(store {array} (_ bv{at} {}) {part})", self.int.width())
                }),
            _ => {
                let name = match tag::as_glsl(node.tag) {
                    Some(function) => format!("{function:?}"),
                    None => format!("{:?}", Op::from_u32(node.tag).unwrap()),
                };
                let args: Vec<&str> = args.iter().map(String::as_str).collect();
                self.meaning(
                    &name,
                    self.terms.ty(self.terms.arg(term, 0)),
                    node.ty,
                    &args,
                )
            }
        }
    }

    /// Asks whether the normal form of `text` can differ from `text`. Gives that form.
    fn query(&mut self, text: &str) -> Term {
        let value = self.parse(text);
        self.ask(text, &value.raw, value.term);
        value.term
    }

    fn ask(&mut self, text: &str, raw: &str, term: Term) {
        let normal = self.print(term);
        if raw != normal {
            let query = format!("(assert (distinct {raw} {normal})) (check-sat-using {TACTIC})");
            writeln!(self.script, "(push) {query} (pop)").unwrap();
            self.queries.push(text.to_owned());
        }
    }

    /// Checks each identity of a section of the list.
    fn section(&mut self, name: &str) {
        let (_, rest) = include_str!("identities.txt")
            .split_once(&format!("[{name}]"))
            .unwrap();
        for line in rest.lines().skip(1).take_while(|line| !line.is_empty()) {
            let (left, right) = line.split_once(" = ").unwrap();
            assert_eq!(
                self.query(left),
                self.query(right),
                "{line} has two normal forms"
            );
        }
    }

    /// The queries that the solver does not rule out.
    fn solve(self) -> Vec<String> {
        assert!(!self.terms.has_failed() && !self.queries.is_empty());
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), &self.script).unwrap();
        let output = Command::new("z3")
            .arg("-smt2")
            .arg(file.path())
            .output()
            .unwrap();
        let answers = String::from_utf8(output.stdout).unwrap();
        assert_eq!(answers.lines().count(), self.queries.len(), "{answers}");
        let failed = answers
            .lines()
            .zip(self.queries)
            .filter(|it| it.0 != "unsat");
        failed
            .map(|(answer, query)| format!("{query}: {answer}"))
            .collect()
    }

    fn check(self) {
        assert_eq!(self.solve(), [""; 0]);
    }
}

const MEANINGS: &str = "IAdd (bvadd $0 $1); ISub (bvsub $0 $1); IMul (bvmul $0 $1); SNegate (bvneg $0); Not (bvnot $0);
    BitwiseAnd (bvand $0 $1); BitwiseOr (bvor $0 $1); BitwiseXor (bvxor $0 $1); IEqual (= $0 $1);
    INotEqual (distinct $0 $1); ULessThan (bvult $0 $1); ULessThanEqual (bvule $0 $1); UGreaterThan (bvugt $0 $1);
    UGreaterThanEqual (bvuge $0 $1); SLessThan (bvslt $0 $1); SLessThanEqual (bvsle $0 $1); SGreaterThan (bvsgt $0 $1);
    SGreaterThanEqual (bvsge $0 $1); UMin (ite (bvult $1 $0) $1 $0); UMax (ite (bvult $0 $1) $1 $0);
    SMin (ite (bvslt $1 $0) $1 $0); SMax (ite (bvslt $0 $1) $1 $0); LogicalNot (not $0); LogicalAnd (and $0 $1);
    LogicalOr (or $0 $1); LogicalEqual (= $0 $1); LogicalNotEqual (xor $0 $1); Select (ite $0 $1 $2);
    Index (select $0 $1); Update (store $0 $1 $2); FAdd (fp.add RNE $0 $1); FSub (fp.sub RNE $0 $1);
    FMul (fp.mul RNE $0 $1); FDiv (fp.div RNE $0 $1); FNegate (fp.neg $0); FAbs (fp.abs $0); Sqrt (fp.sqrt RNE $0);
    Floor (fp.roundToIntegral RTN $0); Ceil (fp.roundToIntegral RTP $0); Trunc (fp.roundToIntegral RTZ $0);
    RoundEven (fp.roundToIntegral RNE $0); Fract (fp.sub RNE $0 (fp.roundToIntegral RTN $0));
    FMin (ite (fp.lt $1 $0) $1 $0); FMax (ite (fp.lt $0 $1) $1 $0); Bitcast (fp.to_ieee_bv $0);
    FOrdEqual (fp.eq $0 $1); FOrdNotEqual (or (fp.lt $0 $1) (fp.gt $0 $1)); FUnordNotEqual (not (fp.eq $0 $1));
    FOrdLessThan (fp.lt $0 $1); FOrdLessThanEqual (fp.leq $0 $1); FOrdGreaterThan (fp.gt $0 $1);
    FOrdGreaterThanEqual (fp.geq $0 $1)";

/// Fills each `I`, `B` and `F` of a form with a random integer, boolean or float.
fn random(form: &str, depth: u32, rng: &mut Rng) -> String {
    const INTEGERS: &str = "IAdd I I,ISub I I,IMul I I,IMul I K,SNegate I,Not I,BitwiseAnd I I,BitwiseAnd I K,\
        BitwiseOr I I,BitwiseXor I I,ShiftLeftLogical I K,ShiftRightLogical I K,ShiftRightArithmetic I I,UDiv I K,\
        SDiv I K,UMod I K,SRem K K,SMod K K,SAbs K,UMin K I,SMax I K,Select B I I,Select B K K";
    const BOOLEANS: &str = "IEqual I I,INotEqual I I,ULessThan I I,ULessThanEqual I I,UGreaterThan I I,SLessThan I I,\
        SGreaterThanEqual I I,LogicalAnd B B,LogicalOr B B,LogicalNot B,LogicalNotEqual B B,Select B B B";
    const FLOATS: &str = "FAdd F F,FSub F F,FMul F F,FDiv F F,FNegate F,FAbs F,Floor F,Ceil F,Trunc F,RoundEven F,\
        Fract F,Sqrt F,FMin F F,FMax F F,ConvertSToF K,ConvertUToF K";
    let pick =
        |list: &str, rng: &mut Rng| rng.pick(&list.split(',').collect::<Vec<_>>()).to_owned();
    let mut fill = |token: &str| match token {
        "K" => pick("0,1,2,3,4,5,7,8,12,15,16,64,-1,-2,-16,min,max", rng),
        "I" if depth == 0 || rng.percent(15) => random(&pick("x,x,y,K", rng), 0, rng),
        "B" if depth == 0 => pick("p,q,true", rng),
        "F" if depth == 0 => pick(
            "0.0,-0.0,1.0,-1.0,0.1,2.5,-3.5,9.0,1023.5,0.0001,60000.0",
            rng,
        ),
        "I" => format!("({})", random(&pick(INTEGERS, rng), depth - 1, rng)),
        "B" => format!("({})", random(&pick(BOOLEANS, rng), depth - 1, rng)),
        "F" => format!("({})", random(&pick(FLOATS, rng), depth - 1, rng)),
        _ => token.to_owned(),
    };
    form.split(' ').map(&mut fill).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_integer_identity_holds() {
    if require(&["z3"]) {
        for int in [I8, I32] {
            let mut theory = Theory::new(int, F32, Floats::Exact, false);
            theory.section("integers");
            if int == I32 {
                theory.section("gates");
            }
            theory.check();
            let mut theory = Theory::new(int, F32, Floats::Exact, true);
            theory.section("refinements");
            theory.check();
        }
    }
}

#[test]
fn each_float_identity_holds() {
    if require(&["z3"]) {
        let mut theory = Theory::new(I16, F16, Floats::Exact, false);
        theory.section("conversions");
        theory.check();
        let mut theory = Theory::new(I16, F16, Floats::Exact, false);
        theory.section("floats");
        // Products and quotients of halves take the solver minutes. A format of 8 bits has every kind of value too.
        let narrow = theory.script.replace("Float16", "(_ FloatingPoint 4 4)");
        theory.script = narrow.replace(
            "((_ to_fp 5 11) $0)",
            "((_ to_fp 4 4) RNE ((_ to_fp 5 11) $0))",
        );
        theory.check();
        let mut theory = Theory::new(I32, F32, Floats::Inexact, false);
        theory.section("inexact");
        theory.check();
    }
}

#[test]
fn identities_hold_in_combination() {
    if require(&["z3"]) {
        let (mut theory, mut rng) = (Theory::new(I8, F16, Floats::Exact, false), Rng::new(1));
        for at in 0..400 {
            theory.query(&random(
                ["I", "B"][at % 2],
                2 + (at % 5 == 0) as u32,
                &mut rng,
            ));
        }
        theory.check();
    }
}

#[test]
fn floats_fold_as_the_standard_says() {
    if require(&["z3"]) {
        for float in [F16, F32, F64] {
            let (mut theory, mut rng) =
                (Theory::new(I32, float, Floats::Exact, false), Rng::new(2));
            let forms = [
                "F",
                "F",
                "(ConvertFToS F )",
                "(FOrdLessThanEqual F F )",
                "(FUnordEqual F F )",
            ];
            for at in 0..300 {
                theory.query(&random(forms[at % 5], 1 + at as u32 % 2, &mut rng));
            }
            theory.check();
        }
    }
}

#[test]
fn the_solver_refuses_a_false_identity() {
    if require(&["z3"]) {
        let mut theory = Theory::new(I8, F16, Floats::Exact, false);
        let pairs = [
            ("(FAdd a 0.0)", "a"),
            ("(SDiv x 2)", "(ShiftRightArithmetic x 1)"),
            ("(UDiv 0 x)", "0"),
        ];
        for (left, right) in pairs {
            let (left, right) = (theory.parse(left), theory.parse(right));
            assert_ne!(left.term, right.term);
            theory.ask("", &left.raw, right.term);
        }
        assert_eq!(theory.solve(), [": sat"; 3]);
    }
}

#[test]
fn every_half_is_encoded_as_it_is_decoded() {
    let numbers = (0..=0xFFFF).filter_map(|bits| Some((bits, decode(F16, bits)?)));
    assert_eq!(numbers.clone().count(), 2 + 2 * 30 * 1024);
    numbers.for_each(|(bits, number)| assert_eq!(encode(F16, number), Some(bits)));
}

#[test]
fn bit_counts_and_fields_fold_bit_by_bit() {
    let mut terms = Terms::default();
    terms.reset(1024, i64::MAX);
    for value in 0..=255u64 {
        let set = || (0..8).filter(|at| value >> at & 1 != 0);
        let mut fold = |name: u32, args: &[u64]| {
            let args: Vec<Term> = args.iter().map(|&it| terms.constant(I8, it)).collect();
            let result = terms.scalar(Operator::named(name), I8, &args);
            terms.bits(result)
        };
        assert_eq!(
            fold(Op::BitCount as u32, &[value]),
            Some(set().count() as u64)
        );
        assert_eq!(
            fold(Op::BitReverse as u32, &[value]),
            Some(set().map(|at| 128 >> at).sum())
        );
        assert_eq!(fold(tag::glsl(Glsl::FindILsb), &[value]), set().next());
        assert_eq!(fold(tag::glsl(Glsl::FindUMsb), &[value]), set().next_back());
        for (offset, count) in (0..10).flat_map(|offset| (0..10).map(move |count| (offset, count)))
        {
            let field = |is_signed: bool| {
                let bit = |at: u64| match at < count {
                    true => value >> (offset + at) & 1,
                    false if is_signed && count != 0 => value >> (offset + count - 1) & 1,
                    false => 0,
                };
                (offset + count <= 8).then(|| (0..8).map(|at| bit(at) << at).sum())
            };
            assert_eq!(
                fold(Op::BitFieldUExtract as u32, &[value, offset, count]),
                field(false)
            );
            assert_eq!(
                fold(Op::BitFieldSExtract as u32, &[value, offset, count]),
                field(true)
            );
        }
    }
}
