"""People attach captures and reports to bug reports, so no secret gets into them unless it is asked for."""

import gzip
import os
import shlex
import stat

import pytest
from imports import at
from support import MEMTIDE, MIB, PYTHON, memtide, started, wait_until

# Every secret holds this. Tokens are put together from parts, or scanners would take them for real ones.
SECRET = "Z" + "Q7X"
MASK = "[masked]"
TOKENS = [
    "hf" + f"_{SECRET}" + "aB" * 15,
    "gh" + f"p_{SECRET}" + "c3" * 16,
    "github" + f"_pat_{SECRET}" + "d_4" * 20,
    "s" + f"k-proj-{SECRET}" + "e-5" * 12,
    "AK" + f"IA{SECRET}" + "F6" * 6,
    "xo" + f"xb-1234567890-{SECRET}" + "g7" * 10,
    "ey" + f"JhbGciOiJub25lIn0.e30{SECRET}.{SECRET}" + "h8" * 10,
]
ARGUMENTS = [
    "--token {}",
    "--token -{}",
    "--api-key={}",
    "--client_secret '{0} \"{0}'",
    "PASSWORD={}",
    "PGPASSWORD='{0} {0}'",
    "--env=AWS_SECRET_ACCESS_KEY={}",
    "--NotebookApp.token={}",
    "-Dspring.datasource.password={}",
    "+db.password={}",
    "--set replicas=1,db.password={}",
    """--config '{{"password": "{0} {0}"}}'""",
    "-H 'Authorization: Basic {}'",
    "-H 'X-Api-Key: {}'",
    "-H 'Cookie: a={0}; b={0}'",
    "-u ada:{}",
    "postgres://ada:{}@db.invalid/shop",
    "postgres://ada:{0}@{0}@db.invalid/shop",
    "redis://:{}@db.invalid",
    "https://{}@git.invalid/shop",
    "'jdbc:mysql://db.invalid/shop?user=ada&password={}&ssl=1'",
    "'https://store.invalid/data?v=1&sig={}'",
    "'Server=db;Uid=ada;Pwd={};Database=shop'",
    "mysql -uada -p{}",
    "sshpass -p {} ssh",
    "wandb login {}",
    *TOKENS,
]
INNOCENT = (
    "--max-tokens 512 --tokenizer gpt2 --max_new_tokens=64 --pad-token '<pad>' --token-file /run/token --sort-key loss "
    "--passes 3 --monkey see -u train.py http://localhost:8080/a@b ssh://git@git.invalid/shop"
)
STATEMENTS = [
    'SECRET_KEY = "{}"',
    "DB_PASS: str = '{}'",
    'token = b"{}"',
    'API_KEYS = ["{0}", "{0}"]',
    'SECRET = """{0}\n{0}"""',
    'PASSWORD = (\n"{0}"\n"{0}")',
    'PASSWORD = os.environ.get("SHOP", "{}")',
    'os.environ["HF_TOKEN"] = "{}"',
    'os.environ.setdefault("API_KEY", "{}")',
    'options = dict(password="{}", host="db")',
    'headers = {{"Authorization": "Token " + "{}"}}',
    'auth = ("ada", "{}")',
    'words = ["upload", "--token", "{}"]',
    'def connect(password="{}"): pass',
    'url = "postgres://ada:{}@db.invalid/shop"',
    "# password: {}",
    *(f'anything = "{token}"' for token in TOKENS),
]
LINES = [
    "password: {}",
    "Namespace(hf_token='{}', lr=0.1)",
    "{{'api_key': '{}'}}",
    "API key: {}",
    "\x1b[1mpassword\x1b[0m: \x1b[32m{}\x1b[0m",
    "open http://localhost:8888/lab?token={}",
    "cannot reach postgres://ada:{}@db.invalid/shop",
    *(f"using {token} now" for token in TOKENS),
]
EXPORTS = [["pprof"], ["perfetto"], ["folded"], ["csv"], ["csv", "--table", "timeline"]]
WAIT = "print(flush=True); input()\n"


def leaks(texts):
    return [text for text in texts if SECRET in text]


def column(capture, query):
    return [text for (text,) in capture.query(query)]


def places_with_a_secret(capture, exports=EXPORTS):
    def printed(command, *flags):
        result = memtide(command, capture.path, *flags, text=False)
        assert result.returncode == 0, result.stderr
        return gzip.decompress(result.stdout) if "pprof" in flags else result.stdout

    contents = {"capture": b"".join(path.read_bytes() for path in capture.path.parent.glob(f"{capture.path.name}*"))}
    contents |= {" ".join(form): printed("export", "--at", "peak", "--format", *form) for form in exports}
    for form in ([], ["--json"], ["--markdown"]):
        contents[" ".join(["report", *form])] = printed("report", "--top", 100, *form)
    return {name for name, content in contents.items() if SECRET.encode() in content}


def stored_commands(capture, arguments):
    """Of a child for each, which the shell starts."""
    script = capture.path.with_name("job.sh")
    script.write_text("".join(f"/bin/true {words.format(SECRET)}\n" for words in arguments))
    capture.run("sh", script)
    commands = column(capture, "SELECT command FROM v_processes WHERE command LIKE '/bin/true %' ORDER BY image")
    assert len(commands) == len(arguments)
    return commands


def stored_source(capture, statements, flags=()):
    """Each stands next to a line that allocates."""
    script = capture.path.with_name("job.py")
    lines = [f"{statement.format(SECRET)}\nkept.append(bytes(8 << 20))\n" for statement in statements]
    script.write_text("import os; kept = []\n" + "".join(lines))
    capture.run(PYTHON, script, flags=flags)
    stored = dict(capture.query("SELECT line, text FROM source_lines"))
    for number, line in enumerate(script.read_text().splitlines(), 1):
        assert number in stored
        assert SECRET in line or stored[number] == line
    return list(stored.values())


def stored_output(capture, lines):
    """Each as it was kept, and as a mark."""
    text = "".join(f"{line.format(SECRET)}\n" for line in lines)
    assert capture.run("cat", flags=["--keep-output", "--mark", ".+"], input=text).stdout == text
    kept, marks = column(capture, "SELECT text FROM v_output"), column(capture, "SELECT label FROM v_marks")
    assert len(kept) == len(marks) == len(lines)
    return kept + marks


def test_the_roots_arguments_are_masked_everywhere_but_reach_the_job(capture):
    words = [word for each in ARGUMENTS for word in shlex.split(each.format(SECRET))]
    job = "import sys; kept = b'x' * (9 << 20); print(*sys.argv[1:], sep='\\n')"
    result = capture.run(PYTHON, "-c", job, *words)
    assert result.stdout.splitlines() == words
    assert SECRET not in result.stderr
    assert places_with_a_secret(capture) == set()
    assert f"postgres://ada:{MASK}@db.invalid/shop" in capture.value("SELECT command FROM v_run")


def test_a_childs_arguments_are_masked(capture):
    assert leaks(stored_commands(capture, ARGUMENTS)) == []
    assert SECRET.encode() not in capture.path.read_bytes()


def test_a_command_within_an_argument_is_masked(capture):
    scripts = [*(f"true {words}; true" for words in ARGUMENTS), "export TOKEN={0}; PASSWORD='{0} {0}' true"]
    assert leaks(stored_commands(capture, [f"sh -c {shlex.quote(script)}" for script in scripts])) == []


def test_innocent_arguments_stay(capture):
    capture.run("true", *shlex.split(INNOCENT), "--token", SECRET, "--epochs", 3)
    assert shlex.split(capture.report()["command"]) == [
        "true",
        *shlex.split(INNOCENT),
        "--token",
        MASK,
        "--epochs",
        "3",
    ]


@pytest.mark.parametrize("flags", [[], ["--keep-secrets"]], ids=["masked", "kept"])
def test_attach_masks_as_run_does(capture, flags):
    with started(PYTHON, "-c", WAIT, "--token", SECRET) as job:
        job.stdout.readline()
        result = memtide("attach", job.pid, "-o", capture.path, "--duration", "0.2s", *flags)
    assert result.returncode == 0, result.stderr
    assert "--token" in capture.report()["command"]
    assert (SECRET.encode() in capture.path.read_bytes()) == bool(flags)


def test_source_lines_are_masked_and_none_moves(capture):
    innocent = ['key = "loss"', 'tokens = str("two words")', 'order = sorted([], key=lambda row: row["score"])']
    assert leaks(stored_source(capture, STATEMENTS + innocent)) == []
    assert places_with_a_secret(capture) == set()


def test_output_and_its_marks_are_masked_but_not_what_the_job_prints(capture):
    innocent = ["loss per token: 0.53", "tokens: 512", "pass: 3/10", "KeyError: 'name'", "auth=None"]
    stored = stored_output(capture, LINES + innocent)
    assert leaks(stored) == []
    assert [line for line in stored if MASK not in line] == innocent * 2
    assert places_with_a_secret(capture, [["perfetto"]]) == set()


def test_marks_are_masked_whoever_sets_them(capture):
    script = capture.path.with_name("job.py")
    script.write_text(
        "import memtide, os, subprocess, sys\n"
        "memtide.mark('python password=' + os.environ['WORD'])\n"
        "subprocess.run([sys.argv[1], 'mark', 'shell password=' + os.environ['WORD']], check=True)\n" + WAIT
    )
    with capture.running(PYTHON, script, MEMTIDE, env=os.environ | {"WORD": SECRET}) as run:
        run.stdout.readline()
        assert memtide("control", capture.path, "mark", "outside", TOKENS[0]).returncode == 0
        wait_until(lambda: capture.value("SELECT count(*) FROM v_marks") == 3)
        assert places_with_a_secret(capture, []) == set()
        assert SECRET not in run.communicate("\n")[1]
    labels = [mark["label"] for mark in capture.report()["marks"]]
    assert labels == [f"python password={MASK}", f"shell password={MASK}", f"outside {MASK}"]


def test_the_keys_on_the_way_to_a_holder_are_masked(capture):
    script = capture.path.with_name("job.py")
    script.write_text(
        "import select, sys\n"
        "token, session, url = input().split()\n"
        "by_client, sessions, pools, history = {token: []}, {session: []}, {url: []}, {'loss': []}\n"
        "while not select.select([sys.stdin], [], [], 0.02)[0]:\n"
        "    for each in (by_client, sessions, pools, history):\n"
        "        next(iter(each.values())).append(b'x' * (50 << 10))\n"
    )
    with capture.running(PYTHON, script) as run:
        print(TOKENS[0], SECRET, f"redis://:{SECRET}@db", file=run.stdin)
        wait_until(lambda: len(memtide("report", capture.path, "--json").stdout.split('"growth_items"')) > 4)
        assert SECRET not in run.communicate("\n")[1]
    assert set(column(capture, "SELECT path FROM v_holders")) >= {
        f'job:by_client["{MASK}"]',
        f'job:sessions["{MASK}"]',
        f'job:pools["redis://:{MASK}@db"]',
        'job:history["loss"]',
    }
    assert places_with_a_secret(capture) == set()


def test_keep_secrets_keeps_them(capture, tmp_path):
    line = f"print('password=' + (token := '{SECRET}')); kept = b'x' * (9 << 20)"
    (tmp_path / "job.py").write_text(line)
    flags = ["--keep-secrets", "--keep-output", "--mark", ".+"]
    capture.run(PYTHON, tmp_path / "job.py", "--token", SECRET, flags=flags)
    report = capture.report("--at", "peak")
    assert report["command"].endswith(f"--token {SECRET}")
    assert report["processes"][0]["command"].endswith(f"--token {SECRET}")
    assert report["sites"][0]["source"] == line
    assert report["marks"][0]["label"] == capture.value("SELECT text FROM v_output") == f"password={SECRET}"
    assert places_with_a_secret(capture) >= {"capture", "perfetto", "csv", "report", "report --json"}


@pytest.mark.parametrize("statement", ["import tables", "from tables import rows", "if True:\n    import tables"])
def test_of_a_file_that_only_imports_that_line_alone_is_stored(capture, tmp_path, statement):
    (tmp_path / "tables.py").write_text("rows = b'x' * (9 << 20)\n")
    (tmp_path / "settings.py").write_text(f'OWNER = "{SECRET}"\n{statement}\nHOST = "{SECRET}"\n')
    capture.run(PYTHON, "-B", "-c", "import settings", cwd=tmp_path)
    quoted = column(capture, "SELECT source FROM v_frames WHERE file LIKE '%/settings.py' AND source IS NOT NULL")
    assert quoted == statement.splitlines()[-1:]
    assert SECRET.encode() not in capture.path.read_bytes()


@pytest.mark.parametrize("edit", ["written over", "replaced by an older file"])
@pytest.mark.parametrize("seen", [False, True], ids=["before its first site", "after it"])
def test_a_file_that_is_edited_during_the_run_has_no_wrong_line_quoted(capture, tmp_path, edit, seen):
    script, other = tmp_path / "job.py", tmp_path / "other.py"
    late = "late = b'x' * (60 << 20)"
    text = (
        "\n" * 40 + f"def grow():\n    {late}\n    return late\n" + "\n" * 40 + f"early = b'x' * ({seen * 30} << 20)\n"
    )
    (tmp_path / "work.py").write_text(text)
    script.write_text(f"import work\n{WAIT}kept = work.grow()\n")
    other.write_text("wrong = 1\n" * 5 + text.replace("\n\n", "\nwrong = 2\n"))
    os.utime(other, (0, 0))
    with capture.running(PYTHON, "-B", script) as run:
        run.stdout.readline()
        if seen:
            wait_until(lambda: capture.value("SELECT count(*) FROM v_frames WHERE source LIKE 'early%'"))
        if edit == "written over":
            (tmp_path / "work.py").write_text(other.read_text())
        else:
            other.rename(tmp_path / "work.py")
        run.communicate("\n")
    site = capture.sites()["work.py", 42]
    assert round(site["bytes"] / MIB) == 60
    if site["source"] is None and not seen:
        assert any("work.py" in notice and "not quoted" in notice for notice in capture.notices())
    else:
        assert site["source"].strip() == late
    assert b"wrong = " not in capture.path.read_bytes()


@pytest.mark.parametrize(
    "lines",
    [
        [f"CMDLINE python job.py --token {SECRET} {TOKENS[0]}", "MEM 5.0 1774000000.0", "MEM 6.0 1774000001.0"],
        ["time,name,rss_mb", *(f"{at(turn)},web{who} --token={SECRET},50" for turn in range(4) for who in (1, 2))],
        ["PID USER RES COMMAND", f"7 ada 5000 job --password {SECRET}", f"8 ada 5000 job redis://:{SECRET}@db"] * 2,
        [
            f"desc: (none)\ncmd: ./job --api-key={SECRET}\ntime_unit: ms",
            *(
                f"snapshot={n}\ntime={n}\nmem_heap_B=9\nmem_heap_extra_B=1\nmem_stacks_B=0\nheap_tree=empty"
                for n in (0, 1)
            ),
        ],
    ],
    ids=["mprof", "table", "top", "massif"],
)
def test_imports_are_masked(importer, lines):
    path = importer.write("input", lines)
    kept = importer(path, "--keep-secrets")
    assert "capture" in places_with_a_secret(importer.capture, [])
    masked = importer(path)
    assert places_with_a_secret(importer.capture, [["perfetto"], ["csv"]]) == set()
    assert (masked["peak_bytes"], len(masked["processes"])) == (kept["peak_bytes"], len(kept["processes"]))


def test_the_events_of_an_imported_log_bring_no_secret_along(importer):
    lines = [f"{at(turn)} rss={100 + turn} MB url=redis://:{SECRET}@db" for turn in range(5)]
    report = importer(importer.write("log", [*lines, f"{at(5)} MemoryError in login(password='{SECRET}')"]))
    assert len(report["marks"]) == 1
    assert places_with_a_secret(importer.capture, [["perfetto"], ["csv"]]) == set()


def test_what_is_written_is_private_whatever_the_umask(capture, tmp_path):
    capture.run(PYTHON, "-c", "kept = b'x' * (9 << 20)", umask=0)
    (tmp_path / "log").write_text("rss=5 MB\n")
    output = tmp_path / "output"
    for words in [
        *(["export", capture.path, "--format", *form, "-o"] for form in EXPORTS),
        ["import", tmp_path / "log", "-o"],
        ["control", capture.path, "copy"],
    ]:
        for replaces in (False, True):
            output.chmod(0o666) if replaces else output.unlink(missing_ok=True)
            result = memtide(*words, output, "--force", umask=0)
            assert result.returncode == 0, result.stderr
            assert stat.S_IMODE(output.stat().st_mode) == 0o600, words


@pytest.mark.parametrize(
    "words",
    [
        """--config '{{"passwords": ["{0}", "{0}"]}}'""",
        "postgres://ada@shop:{}@db.invalid/shop",
        "'ada:{}@tcp(db:3306)/shop'",
        "HF_TOKEN_READ={0} GITHUB_TOKEN_CI={0} OPENAI_KEY_BACKUP={0}",
        "GITHUBTOKEN={0} DBPASS={0} --dbpwd {0}",
        "--requirepass {0} --masterauth {0} -storepass {0}",
        "aws configure set aws_secret_access_key {}",
        r"sh -c 'login --password {0}\ {0}'",
        r'''sh -c "connect --password=\$'{}'"''',
        '''psql -c "ALTER USER ada WITH PASSWORD '{}'"''',
    ],
)
def test_less_common_arguments_are_masked(capture, words):
    assert leaks(stored_commands(capture, [words])) == []


@pytest.mark.parametrize("words", ["docker run -u 1000:1000 image", "--model sk-learn-baseline-v2-final"])
def test_what_only_resembles_a_secret_stays(capture, words):
    assert stored_commands(capture, [words]) == [f"/bin/true {words}"]


@pytest.mark.parametrize(
    "statement",
    [
        'user, password = "ada", "{}"',
        'password, user = "{}", "ada"',
        'if 0: parser.add_argument("-p", "--password", type=str, default="{}")',
        'half = 7 // 2; password = ("{}")',
        'key = os.getenv("API_KEY", "{}")',
        'TOKENS = ["{}abcdefghijklmnop"]',
        'if 0: smtp.login("ada@shop.invalid", "{}")',
    ],
)
def test_less_common_source_is_masked(capture, statement):
    assert leaks(stored_source(capture, [statement])) == []


@pytest.mark.parametrize(
    "lines",
    [
        [f"{'x' * length} postgres://ada:{SECRET * 9}@db.invalid" for length in range(150, 500, 10)],
        [f"{'x' * length} {TOKENS[0]}" for length in range(150, 500, 10)],
        ['{{"message": "first\\n' + TOKENS[0] + '"}}'],
        ["-----BEGIN " + "PRIVATE KEY-----", "/{}aB3" + "aB3d" * 14, "{}aB==", "-----END " + "PRIVATE KEY-----"],
        ["| api_key | {} |", "api_key ........ {}", "password\t{}"],
    ],
    ids=["url cut off", "token cut off", "after an escape", "private key", "tables"],
)
def test_less_common_output_is_masked(capture, lines):
    assert leaks(stored_output(capture, lines)) == []


def test_an_imported_command_is_masked_before_it_is_cut_short(importer):
    rows = [f"{pid} ada 5000 {'x' * pid} postgres://ada:{SECRET * 9}@db.invalid" for pid in range(150, 200, 10)]
    importer(importer.write("input", ["PID USER RES COMMAND", *rows] * 2))
    assert SECRET.encode() not in importer.capture.path.read_bytes()
