use fastrand::Rng;

use super::*;
use crate::analysis::testing::with_listing;

fn find(pattern: &str, within: Within, listing: &str) -> Result<Matches, TooManySteps> {
    let parsed = Pattern::parse(pattern, within).unwrap_or_else(|why| panic!("{pattern}: {why}"));
    with_listing(listing, |analysis| parsed.find(analysis))
}

fn places(pattern: &str, within: Within, listing: &str) -> Vec<Vec<usize>> {
    let matches = find(pattern, within, listing).unwrap();
    assert_eq!(matches.obstacle, None, "{listing}");
    matches.all.into_iter().map(|it| it.instructions).collect()
}

#[test]
fn one_instruction_matches_by_what_is_written() {
    let load = "@!P1 LDG.E.128.CONSTANT R4, desc[UR6][R2.64+-0x20]";
    let product = "FFMA R0, -|R4|.reuse, 0.10000000149011611938, c[0x0][0x210]";
    for (instruction, matching, others) in [
        (
            load,
            "ldg  LDG.CONSTANT.128  LD*.(64|128)  (LDS|LDG).!64  * R4  @!P1 LDG  @!%p LDG  @* LDG  LDG R*, [*]  \
             LDG *, [%a-32]  LDG *, [R2.64+*]  LDG *, desc[%u][*+-0x20]  LDG ..., [*]  !LDS",
            "LD  LDG.64  LDG.!(64|128)  @P1 LDG  @%p LDG  @PT LDG  LDG R5  LDG *, [R2]  LDG *, c[*][*]  \
             LDG %a, [%a+*]  LDG *, *, *  LDG *, %a  !LDG",
        ),
        (
            product,
            "@PT FFMA  FFMA *, R4  FFMA *, -%x  FFMA *, |%x|.reuse, 0.1  FFMA ..., c[0][528]  FFMA ..., R4, ..., c[*]",
            "@* FFMA  FFMA -R0  FFMA *, *, |*|  FFMA R0.reuse  FFMA ..., 0.2  FFMA ..., [*]  FFMA ..., c[3][*]",
        ),
        (
            "MOV R1, 0xffffffff",
            "MOV *, -1  MOV *, 4294967295",
            "MOV *, 1  MOV *, %x",
        ),
        (
            "S2R R0, SR_TID.X",
            "S2R *, SR_TID  S2R *, SR_*.X",
            "S2R *, SR_TID.Y  S2R *, SR_CTAID",
        ),
    ] {
        for (patterns, count) in [(matching, 1), (others, 0)] {
            for pattern in patterns.split("  ") {
                assert_eq!(
                    places(pattern, Within::Function, instruction).len(),
                    count,
                    "{pattern}"
                );
            }
        }
    }
}

#[test]
fn every_line_of_nvdisasm_matches_itself() {
    for sm in ["75", "90", "120"] {
        let listing = std::fs::read_to_string(format!("tests/decode/sm_{sm}.txt")).unwrap();
        let lines = listing
            .lines()
            .filter_map(|it| it.splitn(3, ' ').nth(2)?.split(';').next());
        for line in lines.filter(|it| !it.starts_with("NOP")) {
            assert_eq!(places(line, Within::Function, line), [[0]], "{line}");
        }
    }
}

#[test]
fn a_variable_keeps_its_value_between_mentions() {
    for (pattern, listing, expected) in [
        (
            "LDG %v; ...; STG *, %v",
            "LDG R4, [R2]; MOV R4, R5; STG [R2], R4",
            None,
        ),
        (
            "LDG %v; ...; STG *, %v",
            "LDG R5, [R2]; LDS.64 R4, [R2]; STG [R2], R5",
            None,
        ),
        (
            "LDG %v; FADD %v, %v; STG *, %v",
            "LDG R4, [R2]; FADD R4, R4, R5; STG [R2], R4",
            Some("%v=R4"),
        ),
        (
            "FADD *, %x; FMUL *, %x",
            "FADD R4, R4, R5; FMUL R6, R4, R4",
            None,
        ),
        (
            "LDG.64 %v; ...; STG *, %v+1",
            "LDG.64 R4, [R2]; MOV R4, R0; STG [R2], R5",
            Some("%v=R4"),
        ),
        (
            "LDG.64 %v; ...; STG *, %v+1",
            "LDG.64 R4, [R2]; MOV R5, R0; STG [R2], R5",
            None,
        ),
        (
            "IADD3 %sum, %carry; ...; IADD3.X %sum+1, ..., %carry",
            "IADD3 R4, P1, R2, R6, RZ; MOV R5, R0; IADD3.X R5, R5, R7, RZ, P1, !PT",
            Some("%sum=R4 %carry=P1"),
        ),
        (
            "ISETP %p; ...; @%p EXIT",
            "ISETP.GE.AND P0, PT, R0, R1, PT; FSETP.GT.AND P0, PT, R0, R1, PT; @P0 EXIT",
            None,
        ),
        (
            "ULDC %u; ...; MOV *, %u",
            "ULDC UR5, c[0x0][0x0]; UMOV UR4, UR5; MOV R0, UR5",
            Some("%u=UR5"),
        ),
        (
            "ULDC %u; ...; MOV *, %u",
            "ULDC UR5, c[0x0][0x0]; UIMAD.WIDE UR4, UR6, UR7, URZ; MOV R0, UR5",
            None,
        ),
        (
            "LDG %v; ...!FADD *, %v; EXIT",
            "LDG R4, [R2]; FADD R0, R5, R5; EXIT",
            Some("%v=R4"),
        ),
        (
            "LDG %v; ...!FADD *, %v; EXIT",
            "LDG R4, [R2]; FADD R0, R4, R5; EXIT",
            None,
        ),
    ] {
        let matches = find(pattern, Within::Function, listing).unwrap();
        assert_eq!(matches.obstacle, None, "{listing}");
        assert_eq!(
            matches.all.first().map(|it| &*it.registers),
            expected,
            "{pattern} in {listing}"
        );
    }
}

#[test]
fn a_match_stays_in_its_block_or_loop() {
    // The loop is the instructions 2 to 6, in three blocks. The last two are padding.
    let listing = "LDS R0, [R2]; STS [R2], R0; LDS R0, [R2]; @P0 BRA 0x50; STS [R2], R0; LDS R0, [R2]; @P1 BRA 0x20; \
                   STS [R2], R0; EXIT; BRA 0x90; NOP";
    let within = |within| places("LDS; ...; STS", within, listing);
    assert_eq!(within(Within::Function), [[0, 1], [2, 4], [5, 7]]);
    assert_eq!(within(Within::Loop), [[2, 4]]);
    assert_eq!(within(Within::Block), [[0, 1]]);
    assert_eq!(
        places("(LDS|STS){1,2}", Within::Block, listing).concat(),
        [0, 1, 2, 4, 5, 7]
    );
    assert_eq!(places("EXIT; *?", Within::Function, listing), [[8]]);
}

#[test]
fn an_instruction_that_is_not_known_is_an_obstacle() {
    let matches = find("LDS; !BAR", Within::Function, "LDS R0, [R2]; ?; EXIT").unwrap();
    assert_eq!(
        (matches.all.len(), matches.obstacle),
        (0, Some(Obstacle::UnknownEncoding(1)))
    );
}

#[test]
fn a_long_function_takes_few_steps_or_is_refused() {
    let listing = [
        "FADD R0, R1, R2; ".repeat(3000),
        "FMUL R3, R1, R2; ".repeat(3000),
        "EXIT".into(),
    ]
    .concat();
    for (pattern, count) in [
        ("FADD; ...; FMUL", 3000),
        ("(FADD; ...){8}; FMUL; ...!EXIT; BAR", 0),
        ("((FADD | *)+)+; BAR", 0),
        ("FADD{3} & FMUL{3} & BAR", 0),
    ] {
        assert_eq!(
            places(pattern, Within::Function, &listing).len(),
            count,
            "{pattern}"
        );
    }
    let hostile = ["FADD"; 24].join(" & ") + " & BAR";
    let refusal = find(
        &hostile,
        Within::Function,
        &["FADD R0, R1, R2"; 64].join(";"),
    );
    assert_eq!(refusal.err(), Some(TooManySteps));
}

#[test]
fn errors_say_what_to_write() {
    for (pattern, advice) in [
        ("", "expected an instruction"),
        ("LGD", "did you mean `LDG`?"),
        ("LDG.32", "`LDG` has no modifier `32`; it has 128, "),
        ("LDG STG", "put `;` between instructions"),
        ("LDG ... STG", "as in `LDG; ...; STG`"),
        ("LDG ...; STG", "as in `LDG; ...; STG`"),
        ("LDG %v ... STG", "`;` between instructions and gaps"),
        ("LDG; ... STG", "at `STG`: put `;` between"),
        ("LDG v", "a variable is written `%v`"),
        ("LDG $v", "a variable is written `%name`"),
        ("FFMA %a{4}", "as in `(FFMA %sum){4}`"),
        ("(LDG; STG", "never closed"),
        ("LDG{3,2}", "lower count first"),
        ("LDG?", "no instruction at all"),
        ("LDG; (...)+", "must hold an instruction"),
        ("LDG+ & STG", "only exact counts"),
        ("!(LDG; STG)", "one instruction or a choice"),
        ("(LDG{1000}){1000}", "more than 10000 parts"),
    ] {
        let why = Pattern::parse(pattern, Within::Function)
            .err()
            .expect(pattern);
        assert!(why.contains(advice), "{pattern}: {why}");
    }
}

#[test]
fn no_text_makes_the_parser_or_the_search_panic() {
    let pieces = Vec::from_iter(
        "LDG FADD * . 128 ; ... … ( ) { } 2 , | & ! + ? @ % %a %b+1 [ ] - R4 0x 1.5e \n /* */ é"
            .split(' '),
    );
    let (mut random, mut parsed) = (Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut text = String::from(["", "FADD", "LDG %a"][random.usize(..3)]);
        for _ in 0..random.usize(..7) {
            text += ["", " "][random.usize(..2)];
            text += pieces[random.usize(..pieces.len())];
        }
        if let Ok(pattern) = Pattern::parse(&text, Within::Function) {
            let listing = "LDG.128 R4, [R2]; FADD R0, R4, R5; EXIT";
            with_listing(listing, |it| pattern.find(it)).unwrap();
            parsed += 1;
        }
    }
    assert!((300..2700).contains(&parsed), "{parsed}");
}

/// Patterns over `OPCODE result, source`, with a matcher that tries every way and remembers nothing.
mod model {
    use super::*;

    const OPCODES: [&str; 3] = ["MOV", "IABS", "POPC"];

    enum Tree {
        /// The opcode, and the variables for the result and the source.
        One(usize, [Option<usize>; 2]),
        Not(usize),
        Gap(usize, Option<usize>, Option<usize>),
        Then(Box<[Tree; 2]>),
        Or(Box<[Tree; 2]>),
        Both(Box<[Tree; 2]>),
        Repeat(Box<Tree>, usize, Option<usize>),
    }

    /// The places that have matched; for each variable, its register and the first place that must not write it.
    #[derive(Clone, Default)]
    struct Way(Vec<usize>, [Option<(usize, usize)>; 2]);

    struct Model {
        code: Vec<[usize; 3]>,
        taken: Vec<usize>,
    }

    type Next<'a> = &'a dyn Fn(usize, Way) -> Option<Way>;

    fn tree(random: &mut Rng, depth: u32) -> Tree {
        let opcode = random.usize(..3);
        let (least, more) = (random.usize(..3), random.usize(..3));
        let most = (more > 0).then_some(least + more);
        let kind = random.usize(..if depth == 0 { 4 } else { 11 });
        let mut pair = || Box::new([tree(random, depth - 1), tree(random, depth - 1)]);
        match kind {
            0..3 => Tree::One(
                opcode,
                [(); 2].map(|()| Some(random.usize(..4)).filter(|&it| it < 2)),
            ),
            3 => Tree::Not(opcode),
            4 => Tree::Then(pair()),
            5 => Tree::Or(pair()),
            6 => Tree::Both(pair()),
            7 => Tree::Repeat(tree(random, depth - 1).into(), least.max(1), most),
            _ => {
                let [first, second] = *pair();
                let gap = Tree::Gap(least / 2, most, (kind == 8).then_some(opcode));
                Tree::Then([first, Tree::Then([gap, second].into())].into())
            }
        }
    }

    fn text(tree: &Tree) -> String {
        let count = |least, most: &Option<usize>| {
            format!(
                "{{{least},{}}}",
                most.map_or(String::new(), |it| it.to_string())
            )
        };
        match tree {
            Tree::One(opcode, variables) => {
                let [result, source] = variables.map(|it| it.map_or("*", |it| ["%a", "%b"][it]));
                format!("{} {result}, {source}", OPCODES[*opcode])
            }
            Tree::Not(opcode) => format!("!{}", OPCODES[*opcode]),
            Tree::Gap(least, most, without) => {
                format!(
                    "...{}{}",
                    count(least, most),
                    without.map_or(String::new(), |it| format!("!{}", OPCODES[it]))
                )
            }
            Tree::Then(parts) => format!("({}; {})", text(&parts[0]), text(&parts[1])),
            Tree::Or(parts) => format!("({} | {})", text(&parts[0]), text(&parts[1])),
            Tree::Both(parts) => format!("({} & {})", text(&parts[0]), text(&parts[1])),
            Tree::Repeat(body, least, most) => {
                format!("(({}){}; ...{{0,1}}!*)", text(body), count(least, most))
            }
        }
    }

    impl Model {
        fn walk(&self, tree: &Tree, at: usize, mut way: Way, next: Next) -> Option<Way> {
            let here = self.code.get(at).filter(|_| !self.taken.contains(&at));
            match tree {
                Tree::One(opcode, variables) => {
                    let here = here.filter(|it| it[0] == *opcode)?;
                    for (nth, variable) in [(2, variables[1]), (1, variables[0])] {
                        let Some(variable) = variable else { continue };
                        let (register, since) = way.1[variable].unwrap_or((here[nth], at));
                        if register != here[nth]
                            || self.code[since..at].iter().any(|it| it[1] == register)
                        {
                            return None;
                        }
                        way.1[variable] = Some((register, at + usize::from(nth == 1)));
                    }
                    way.0.push(at);
                    next(at + 1, way)
                }
                Tree::Not(opcode) => {
                    here.filter(|it| it[0] != *opcode)?;
                    way.0.push(at);
                    next(at + 1, way)
                }
                Tree::Gap(least, most, without) => {
                    let free = self.code[at..]
                        .iter()
                        .take_while(|it| Some(it[0]) != *without)
                        .count();
                    (*least..=free.min(most.unwrap_or(free)))
                        .find_map(|length| next(at + length, way.clone()))
                }
                Tree::Then(parts) => self.walk(&parts[0], at, way, &|at, way| {
                    self.walk(&parts[1], at, way, next)
                }),
                Tree::Or(parts) => parts
                    .iter()
                    .find_map(|it| self.walk(it, at, way.clone(), next)),
                Tree::Both(parts) => [0, 1].into_iter().find_map(|first| {
                    let second = |at, way| self.walk(&parts[1 - first], at, way, next);
                    let gap = |at, way| self.walk(&Tree::Gap(0, None, None), at, way, &second);
                    self.walk(&parts[first], at, way.clone(), &gap)
                }),
                Tree::Repeat(body, least, most) => {
                    self.repeat(body, (*least, *most), at, way, next)
                }
            }
        }

        fn repeat(
            &self,
            body: &Tree,
            (least, most): (usize, Option<usize>),
            at: usize,
            way: Way,
            next: Next,
        ) -> Option<Way> {
            let again = |at, way| {
                self.repeat(
                    body,
                    (least.saturating_sub(1), most.map(|it| it - 1)),
                    at,
                    way,
                    next,
                )
            };
            let more = (most != Some(0)).then(|| self.walk(body, at, way.clone(), &again));
            more.flatten()
                .or_else(|| (least == 0).then(|| next(at, way))?)
        }
    }

    #[test]
    fn the_search_finds_what_trying_every_way_finds() {
        let (mut random, mut found) = (Rng::with_seed(2), 0);
        for _ in 0..2000 {
            let tree = tree(&mut random, 3);
            let code = Vec::from_iter((0..14).map(|_| [(); 3].map(|()| random.usize(..3))));
            let lines = code
                .iter()
                .map(|it| format!("{} R{}, R{}", OPCODES[it[0]], it[1], it[2]));
            let listing = Vec::from_iter(lines).join("; ");
            let (mut model, mut expected) = (
                Model {
                    code,
                    taken: Vec::new(),
                },
                Vec::new(),
            );
            for start in 0..model.code.len() {
                if let Some(Way(places, _)) =
                    model.walk(&tree, start, Way::default(), &|_, way| Some(way))
                {
                    model.taken.extend(&places);
                    expected.push(places);
                }
            }
            let pattern = text(&tree);
            assert_eq!(
                places(&pattern, Within::Function, &listing),
                expected,
                "{pattern} in {listing}"
            );
            found += usize::from(expected.iter().any(|it| it.len() > 2));
        }
        assert!(found > 200, "{found}");
    }
}
