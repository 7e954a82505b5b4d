//! `cuxray lsp`, driven as an editor would. Registers and spills are those of `fixtures/page/recorded.txt`.

use std::fs;
use std::io::BufReader;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, SystemTime};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use url::Url;

use crate::support::{Scratch, assert_has, command, patched, read};

const OLDER: &str = "older than the source";
/// In `kernels.cu`, counted from 0: the head of `gemm`, and its inner product.
const GEMM: u64 = 4;
const PRODUCT: u64 = 19;

struct Client {
    server: Child,
    messages: Receiver<Message>,
}

impl Client {
    fn start(folder: &Scratch) -> Self {
        let mut program = command();
        program
            .arg("lsp")
            .env("TRITON_CACHE_DIR", folder.at("cache"));
        program.env("HOME", folder.at("home"));
        let server = program.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let (mut server, (sender, messages)) = (server.unwrap(), channel());
        let mut out = BufReader::new(server.stdout.take().unwrap());
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut out) {
                let _ = sender.send(message);
            }
        });
        let mut client = Self { server, messages };
        let root = uri(&folder.at("work"));
        let params = json!({"processId": null, "rootUri": root, "capabilities": {}});
        client.ask("initialize", params).unwrap();
        client.tell("initialized", json!({}));
        client
    }

    fn send(&mut self, message: impl Into<Message>) {
        let pipe = self.server.stdin.as_mut().unwrap();
        message.into().write(pipe).unwrap();
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    #[track_caller]
    fn wait<T>(&self, pick: impl Fn(Message) -> Option<T>) -> T {
        let mut passed = Vec::new();
        while let Ok(message) = self.messages.recv_timeout(Duration::from_secs(90)) {
            passed.push(format!("{message:?}"));
            if let Some(found) = pick(message) {
                return found;
            }
        }
        panic!("the server sent only {passed:#?}");
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<Value, i32> {
        self.send(Request::new(1.into(), method.into(), params));
        self.wait(|message| match message {
            Message::Response(it) => Some(it.response_result.map_err(|error| error.code)),
            _ => None,
        })
    }

    fn open(&mut self, path: &str) {
        let text = fs::read_to_string(path).unwrap();
        let document = json!({"uri": uri(path), "languageId": "cuda", "version": 1, "text": text});
        self.tell("textDocument/didOpen", json!({"textDocument": document}));
    }

    fn edit(&mut self, path: &str, text: &str) {
        let document = json!({"uri": uri(path), "version": 2});
        let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
        self.tell("textDocument/didChange", params);
    }

    fn configure(&mut self, settings: Value) {
        let params = json!({"settings": {"cuxray": settings}});
        self.tell("workspace/didChangeConfiguration", params);
    }

    /// The first diagnostics of a file that are as `wanted`.
    #[track_caller]
    fn diagnostics(&self, path: &str, wanted: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        self.wait(|message| match message {
            Message::Notification(it) if it.params["uri"] == uri(path) => {
                (it.params["diagnostics"].as_array().cloned()).filter(|all| wanted(all))
            }
            _ => None,
        })
    }

    #[track_caller]
    fn diagnostic(&self, path: &str, code: &str) -> Value {
        let all = self.diagnostics(path, |all| has(all, code));
        all.into_iter().find(|it| it["code"] == code).unwrap()
    }

    fn feature(&mut self, name: &str, path: &str, line: u64) -> Value {
        let at = json!({"line": line, "character": 0});
        let range = json!({"start": at, "end": at});
        let params = json!({"textDocument": {"uri": uri(path)}, "position": at, "range": range});
        self.ask(&format!("textDocument/{name}"), params).unwrap()
    }

    fn hover(&mut self, path: &str, line: u64) -> String {
        let hover = self.feature("hover", path, line);
        hover["contents"]["value"].as_str().unwrap_or("").to_owned()
    }

    /// Empty if the line has none.
    fn lens(&mut self, path: &str, line: u64) -> String {
        let all = self.feature("codeLens", path, 0);
        let lens = (all.as_array().unwrap().iter()).find(|it| it["range"]["start"]["line"] == line);
        let title = lens.and_then(|it| it["command"]["title"].as_str());
        title.unwrap_or("").to_owned()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn uri(path: &str) -> String {
    Url::from_file_path(path).unwrap().into()
}

fn has(diagnostics: &[Value], code: &str) -> bool {
    diagnostics.iter().any(|it| it["code"] == code)
}

fn message(diagnostic: &Value) -> &str {
    diagnostic["message"].as_str().unwrap()
}

fn text(fixture: &str) -> String {
    String::from_utf8(read(fixture)).unwrap()
}

/// A cubin that was built in a folder which this machine lacks.
fn built_elsewhere(fixture: &str) -> Vec<u8> {
    patched(read(fixture), b"/tmp/fixtures", b"/far/fixtures")
}

fn write_earlier(folder: &Scratch, name: &str, bytes: impl AsRef<[u8]>, hours: u64) -> String {
    let path = folder.write(name, bytes);
    let file = fs::File::options().write(true).open(&path).unwrap();
    let then = SystemTime::now() - Duration::from_secs(3600 * hours);
    file.set_modified(then).unwrap();
    path
}

#[test]
fn follows_edits_and_rebuilds() {
    let (folder, source) = (Scratch::new(), text("page/kernels.cu"));
    let source = source.replace("x * N + j];\n    __sync", "x * N + j]; // 😀\n    __sync");
    let path = &write_earlier(&folder, "work/kernels.cu", &source, 2);
    let spilling = built_elsewhere("page/new.cubin");
    let marked = patched(
        spilling.clone(),
        b"name_that_the_tests",
        b"[a][b] <img src=x>*",
    );
    write_earlier(&folder, "work/build/k.cubin", marked, 1);
    let mut client = Client::start(&folder);
    client.open(path);

    let spill = client.diagnostic(path, "spill_in_loop");
    let end = source.lines().nth(PRODUCT as usize).unwrap().len() - 2;
    let [start, end] = [10, end].map(|it| json!({"line": PRODUCT, "character": it}));
    assert_eq!(spill["range"], json!({"start": start, "end": end}));
    assert_eq!(spill["severity"], 2);
    assert!(!message(&spill).contains(OLDER));
    // Three blocks of eight warps fit, of 64 warps; ptxas counts 312 bytes stored and 224 loaded.
    let lens =
        "sm_90 · 80 registers · 37.5% occupancy at 256 threads · 536 spill bytes · worst of 2";
    assert_eq!(client.lens(path, GEMM), lens);
    assert_has(&client.hover(path, GEMM), "78 registers");
    assert_has(&client.hover(path, PRODUCT), "*/ STL [R1");
    assert_has(&client.hover(path, 30), r"\[a\]\[b\] \<img src=x\>\*");
    assert_eq!(client.hover(path, 0), "");
    let hints = client.feature("inlayHint", path, PRODUCT);
    assert_eq!((&hints[0]["position"], &hints[1]), (&end, &Value::Null));
    assert_has(hints[0]["label"].as_str().unwrap(), " spills, ");

    // Results move with their lines, saved or not, and go when those do.
    let longer = format!("\n\n{source}");
    client.edit(path, &longer);
    let unsaved = client.diagnostic(path, "spill_in_loop");
    assert_eq!(unsaved["range"]["start"]["line"], PRODUCT + 2);
    assert_has(message(&unsaved), OLDER);
    folder.write("work/kernels.cu", &longer);
    assert_eq!(client.diagnostic(path, "spill_in_loop"), unsaved);
    client.edit(path, &source[source.find("// The tests").unwrap()..]);
    client.diagnostics(path, |all| all.len() == 1);
    folder.write("work/kernels.cu", &source);
    client.edit(path, &source);
    client.diagnostic(path, "spill_in_loop");
    assert_eq!(client.lens(path, GEMM), lens);

    folder.write("work/build/k.cubin", &spilling[..spilling.len() / 2]);
    let all = client.diagnostics(path, |all| has(all, "unreadable"));
    assert_eq!(all.len(), 1);
    assert_has(message(&all[0]), "k.cubin cannot be read");
    fs::remove_dir_all(folder.at("work/build")).unwrap();
    client.diagnostics(path, <[_]>::is_empty);

    // Of two builds, the newer speaks.
    write_earlier(&folder, "work/a.cubin", &spilling, 1);
    folder.write("work/build/deep/k.cubin", built_elsewhere("page/old.cubin"));
    client.diagnostics(path, |all| !all.is_empty() && !has(all, "spill_in_loop"));
    assert_has(&client.lens(path, GEMM), "128 registers");
    folder.write(
        "work/z.cubin",
        patched(spilling, b".debug_line", b".debug_none"),
    );
    let notice = client.diagnostic(path, "no_line_tables");
    assert_has(message(&notice), "z.cubin");
    assert_has(message(&notice), "-lineinfo");

    assert_eq!(client.ask("textDocument/hover", json!(7)), Err(-32602));
    assert_eq!(client.ask("textDocument/rename", json!({})), Err(-32601));
    client.ask("shutdown", Value::Null).unwrap();
    client.tell("exit", Value::Null);
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn a_build_speaks_only_for_its_own_source() {
    let (folder, source) = (Scratch::new(), text("page/kernels.cu"));
    let cubin = built_elsewhere("page/new.cubin");
    write_earlier(&folder, "work/build/k.cubin", &cubin, 2);
    // It was edited before the server saw it: a kernel has moved down, and the other is gone.
    let edited = format!("\n\n\n{}", &source[..source.find("// The tests").unwrap()]);
    let path = &write_earlier(&folder, "work/page/kernels.cu", edited, 1);
    let namesakes = ["work/other/kernels.cu", "work/venv/kernels.cu"];
    let namesakes = namesakes.map(|name| write_earlier(&folder, name, &source, 3));
    folder.write("work/venv/pyvenv.cfg", "");
    folder.write("work/venv/k.cubin", patched(cubin, b"s/page", b"s/venv"));
    let mut client = Client::start(&folder);
    for namesake in &namesakes {
        client.open(namesake);
        assert!(client.diagnostics(namesake, |_| true).is_empty());
    }
    client.open(path);
    let all = client.diagnostics(path, |all| has(all, "spill_in_loop"));
    let spill = all.iter().find(|it| it["code"] == "spill_in_loop").unwrap();
    assert_eq!(spill["range"]["start"]["line"], PRODUCT + 3);
    assert!(
        all.iter()
            .all(|it| message(it).contains("gemm") && message(it).contains(OLDER))
    );

    // A fresh copy of that build is no newer.
    folder.write("work/build/k.cubin", built_elsewhere("page/old.cubin"));
    client.diagnostics(path, |all| !all.is_empty() && !has(all, "spill_in_loop"));
    assert_has(&client.lens(path, GEMM + 3), OLDER);

    client.configure(json!({"threads": "many"}));
    let warning = client.wait(|message| match message {
        Message::Notification(it) if it.method == "window/showMessage" => Some(it.params),
        _ => None,
    });
    assert_has(message(&warning), "threads");
    client.configure(json!({"device": "A100"}));
    assert_has(message(&client.diagnostic(path, "no_machine_code")), "A100");
}

#[test]
fn a_renamed_kernel_leaves_its_old_build_behind() {
    let (folder, source) = (Scratch::new(), text("page/kernels.cu"));
    let path = &write_earlier(&folder, "work/kernels.cu", &source, 2);
    write_earlier(
        &folder,
        "work/a.cubin",
        built_elsewhere("page/new.cubin"),
        1,
    );
    let mut client = Client::start(&folder);
    client.open(path);
    client.diagnostic(path, "spill_in_loop");

    let renamed = source.replace("gemm", "prod");
    client.edit(path, &renamed);
    folder.write("work/kernels.cu", &renamed);
    let rebuilt = patched(built_elsewhere("page/old.cubin"), b"gemm", b"prod");
    folder.write("work/b.cubin", rebuilt);
    let is_rebuilt = |it: &Value| message(it).contains("prod<");
    let all = client.diagnostics(path, |all| all.iter().any(is_rebuilt));
    assert!(all.iter().all(|it| !message(it).contains("gemm")));
    let lens = client.lens(path, GEMM);
    assert!(lens.ends_with("no spills · worst of 2"), "{lens}");
}

#[test]
fn a_build_without_lines_is_of_the_nearest_source() {
    let (folder, source) = (Scratch::new(), text("page/kernels.cu"));
    let [lined, unlined] = ["page", "other"]
        .map(|name| write_earlier(&folder, &format!("work/{name}/kernels.cu"), &source, 3));
    let cubin = built_elsewhere("page/new.cubin");
    write_earlier(&folder, "work/build/k.cubin", &cubin, 2);
    let without = patched(cubin, b".debug_line", b".debug_none");
    write_earlier(&folder, "work/build/other/k.cubin", &without, 1);
    write_earlier(&folder, "work/build/either.cubin", &without, 1);
    let mut client = Client::start(&folder);
    client.open(&unlined);
    let notice = client.diagnostic(&unlined, "no_line_tables");
    assert_has(message(&notice), "-lineinfo");
    client.open(&lined);
    let all = client.diagnostics(&lined, |all| has(all, "spill_in_loop"));
    assert!(!has(&all, "no_line_tables"));
}

#[test]
fn inlined_code_shows_in_its_header_and_at_its_call() {
    let (folder, source) = (Scratch::new(), text("flow/flow.cu"));
    let path = &write_earlier(&folder, "work/flow.cu", &source, 2);
    let header = &write_earlier(&folder, "work/flow.cuh", text("flow/flow.cuh"), 2);
    let relative = patched(
        read("flow/sm_90.cubin"),
        b"/tmp/fixtures/flow",
        b"./././././././../.",
    );
    write_earlier(&folder, "work/out/flow.cubin", relative, 1);
    let mut client = Client::start(&folder);
    for file in [path, header] {
        client.open(file);
        client.diagnostics(file, |_| true);
    }
    let call = source
        .lines()
        .position(|it| it.contains("warp_sum("))
        .unwrap() as u64;
    assert_has(&client.hover(path, call), "SHFL.BFLY");
    assert_has(&client.hover(header, 2), "SHFL.BFLY");
    assert_eq!(client.feature("codeLens", header, 0), json!([]));

    assert!(!client.hover(path, call).contains(OLDER));
    for (edited, is_older) in [
        ("// Unsaved.".to_owned(), true),
        (text("flow/flow.cuh"), false),
    ] {
        client.edit(header, &edited);
        client.diagnostics(path, |_| true);
        assert_eq!(client.hover(path, call).contains(OLDER), is_older);
    }
    folder.write("work/flow.cuh", "// Emptied.");
    client.diagnostics(path, |_| true);
    assert_has(&client.hover(path, call), OLDER);
}

/// `fixtures/triton/recorded.txt` has the variants' registers.
#[cfg(unix)]
#[test]
fn a_triton_cache_gives_the_variants_of_the_present_source() {
    const HEAD: u64 = 9;
    // Its path must fit where the fixture's stands.
    let project = tempfile::tempdir_in("/tmp").unwrap();
    let recorded = format!("{:/<20}", project.path().display());
    let folder = Scratch::new();
    let namesake = &write_earlier(&folder, "work/kernels.py", read("triton/kernels.py"), 2);
    let path = &format!("{}/kernels.py", project.path().display());
    write_earlier(&folder, path, read("triton/kernels.py"), 2);
    let mut client = Client::start(&folder);
    client.open(path);
    assert!(client.diagnostics(path, |_| true).is_empty());

    for (variant, hours) in [("2SJJGO", 3), ("A7F7MF", 1), ("SDPG3K", 1)] {
        let [cubin, launch] = ["cubin", "json"].map(|it| format!("{variant}/product.{it}"));
        let bytes = read(&format!("triton/cache/{cubin}"));
        let bytes = patched(bytes, b"/tmp/fixtures/triton", recorded.as_bytes());
        write_earlier(&folder, &format!("new/{cubin}"), bytes, hours);
        folder.write(
            &format!("new/{launch}"),
            read(&format!("triton/cache/{launch}")),
        );
    }
    fs::rename(folder.at("new"), folder.at("cache")).unwrap();
    client.diagnostics(path, |_| true);
    let variants = client.hover(path, HEAD);
    assert_has(&variants, "at 128 threads");
    assert_has(&variants, "at 256 threads");
    // The one variant that spills is from before the last edit.
    assert!(client.lens(path, HEAD).ends_with("no spills · worst of 2"));

    client.open(namesake);
    client.diagnostics(namesake, |_| true);
    assert_eq!(client.lens(namesake, HEAD), "");
}
