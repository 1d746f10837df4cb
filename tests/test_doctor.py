from vtc.utils import extras


def test_the_doctor_names_the_step_that_each_task_needs(vtc, monkeypatch):
    find_spec = extras.find_spec
    monkeypatch.setattr(
        extras, "find_spec", lambda name: None if name == "rdkit" else find_spec(name)
    )
    result = vtc("doctor", "--format=json")
    jobs = {row.pop("job"): row for row in result.rows}
    assert (result.code, jobs["reproduce"]["ready"], jobs["molecule"]["ready"]) == (0, True, False)
    assert "pip install '.[molecule]'" in jobs["molecule"]["next_step"]
    step = "for the paper's data: `vtc prepare evidence`"
    assert jobs["evidence"] == {"ready": True, "editions": "sample", "next_step": step}
