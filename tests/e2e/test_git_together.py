"""The user and the agent in one repository at the same time, beside a running server."""
from harness import call, say, wait_until
from harness.git import LOCAL, host, inside, meanwhile, repository, state, subjects
from harness.trees import copy_of

DONE = say("all done")
SERVED = "curl -sf --retry 20 --retry-connrefused --retry-delay 1 localhost:8765/page"


def test_gated_both_work_in_one_repository_beside_a_dev_server(ws, engine):
    origin = repository(ws, ws.root / "origin")
    repository(ws, more="echo 'repos: []' >.pre-commit-config.yaml; echo .venv >.gitignore;"
               "python3 -m venv --without-pip .venv; echo home >page;"
               f"{LOCAL} submodule add -q {origin} sub")
    host(ws, "git switch -qc mine; echo mine >page; echo 'repos: [x]' >.pre-commit-config.yaml;"
             "git commit -qam mine; git switch -q main")
    ws.configure("git writable")
    terminal = ws.terminal("-m", "contained")
    ws.script(call("run_bash", command=".venv/bin/python -m http.server 8765", background=True),
              inside(SERVED), DONE)
    terminal.prompt()
    terminal.enter("go")
    terminal.expect("all done")
    terminal.prompt()

    for branch, page in (("mine", "mine\n"), ("main", "home\n")):
        host(ws, f"git switch -q {branch}")
        wait_until(lambda: (copy_of(ws) / "page").read_text() == page)
    before = state(ws)
    ws.script(inside("git switch -qc topic; echo topic >a; git commit -qam topic;"
                     "git switch -q main; echo main >a; git commit -qam main; git switch -q topic;"
                     "if git rebase main; then false; fi"),
              meanwhile(ws, "echo notes >notes", inside(
                  "echo both >a; git add a; git rebase --continue;"
                  "for n in 1 2 3; do echo $n >b; git commit -qam b$n; done")),
              inside("git bisect start HEAD main >/dev/null; git bisect run grep -qv '[23]' b"
                     " >/dev/null; git log -1 --format=%s bisect/bad; git bisect reset"), DONE)
    terminal.enter("go")
    terminal.expect("all done")
    terminal.prompt()
    assert ws.results(wrapped=False)[-1].startswith("b2\n")
    assert subjects(ws) == ["b3", "b2", "b1", "topic", "main", "first"], terminal.text
    assert host(ws, "git branch --show-current; git status --porcelain") == "topic\n?? notes"

    terminal.enter("/undo")
    terminal.expect("undid turn 2")
    terminal.prompt()
    assert host(ws, "cat notes; rm notes") == "notes" and state(ws) == before
    ws.script(inside(f"git branch --show-current; git status --porcelain; {SERVED}"), DONE)
    terminal.enter("go")
    terminal.expect("all done")
    assert ws.results(wrapped=False)[-1].startswith("main\nhome\n")
    assert terminal.leave() == 0 and "waits" not in terminal.text
