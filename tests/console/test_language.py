def test_a_branch_for_other_viewers_may_read_what_this_one_may_not(project):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["ops"]\n')
    project.write("sources/Ops/only.csv", "n\n7\n")
    project.write("sources/Ops/service.toml", '[tables.only]\npath = "only.csv"\nallow = ["ops"]\n')
    text = 'is_ops = "ops" in $User.groups\nif is_ops { print Sum(Table("Ops.only"):n) } else { print "closed" }'
    project.write("sites/a.dm", text)
    assert [project.run("run", "a", *user).out for user in ([], ["--as", "alice"])] == ["closed\n", "7\n"]
