package workspace

import "testing"

func TestSizeCountsInstances(t *testing.T) {
	block := func(repeat string) string { return "data \"t_t\" \"d\" {\n" + repeat + "\n}\n" }
	call := func(repeat string) string { return "module \"m\" {\nsource = \"./m\"\nn = 3\n" + repeat + "\n}\n" }
	for main, want := range map[string]int{
		block(""):                         1,
		block("count = 0"):                0,
		block("count = null"):             guessedInstances,
		block("count = 1e30"):             guessedInstances,
		block("for_each = { a = 1 }"):     1,
		block("for_each = t_t.r.members"): guessedInstances,
		call(""):                          3,
		call("count = 200"):               600,
	} {
		dir := directory(t, files{"main.tf": main, "m/main.tf": "variable \"n\" {}\n" + block("count = var.n")})
		same(t, main, snapshot(t, Options{Dir: dir}, Tools{}).ResourceCount, want)
	}
}
