def test_mark_reset_show_and_list(inside, reliq):
    inside("task", "mark", "index", "--version", "1,10")
    inside("task", "mark", "index", "--version", "1.9", status=4)
    assert not reliq.store.once("index", lambda last: None, version="1.2")
    inside("task", "reset", "index")
    (listed,) = inside.json("task", "list")
    assert (listed["id"], listed["state"], listed["version"]) == ("index", "new", None)
    assert reliq.store.once("index", lambda last: inside("task", "reset", "index", status=4))
    shown = inside.json("task", "show", "index")
    assert (shown["state"], shown["version"]) == ("done", "1")
    assert [run["outcome"] for run in shown["history"]] == ["marked", "reset", "succeeded"]
    assert "Run 3: succeeded" in inside("task", "show", "index").out
    assert inside("task", "list").out.splitlines()[1].split()[:3] == ["index", "done", "1"]
    inside("task", "show", "unknown", status=3)
    inside("task", "reset", "unknown", status=3)
