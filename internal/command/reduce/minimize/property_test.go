package minimize

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// In a random web of references the failure needs some marked arguments. No attempt may be
// invalid, and exactly the resources that hold those arguments must be left.
func TestRandomConfigurations(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			given := files{"m/main.tf": "variable \"in\" {}\noutput \"out\" { value = var.in }"}
			values, resources := []string{"1"}, []string{}
			var marks, addresses []string
			n := 4 + r.IntN(25)
			for i := range n {
				value := func() string { return values[r.IntN(len(values))] }
				var src, ref string
				switch kind := r.IntN(7); {
				case kind < 3 || i == n-1:
					src = fmt.Sprintf("resource \"cloud_thing\" \"r%d\" {\n a = %s\n inner {\n b = [%s, %s]\n", i, value(), value(), value())
					if r.IntN(4) == 0 || i == n-1 {
						marks, addresses = append(marks, fmt.Sprintf("mark%d = true", i)), append(addresses, fmt.Sprintf("cloud_thing.r%d", i))
						src += marks[len(marks)-1] + "\n"
					}
					if src += "}\n"; len(resources) > 1 {
						src += fmt.Sprintf("depends_on = [%s, %s]\n", resources[0], resources[1+r.IntN(len(resources)-1)])
					}
					resources = append(resources, fmt.Sprintf("cloud_thing.r%d", i))
					src, ref = src+"}", resources[len(resources)-1]+".id"
				case kind == 3:
					src, ref = fmt.Sprintf("variable \"v%d\" { default = \"x\" }", i), fmt.Sprintf("var.v%d", i)
				case kind == 4:
					src, ref = fmt.Sprintf("locals { l%d = \"${%s}-${%s}\" }", i, value(), value()), fmt.Sprintf("local.l%d", i)
				case kind == 5:
					src, ref = fmt.Sprintf("module \"m%d\" {\n source = \"./m\"\n in = %s\n}", i, value()), fmt.Sprintf("module.m%d.out", i)
				default:
					src, ref = fmt.Sprintf("output \"o%d\" { value = %s }", i, value()), "2"
				}
				given[fmt.Sprintf("f%d.tf", r.IntN(3))] += src + "\n"
				values = append(values, ref)
			}
			in := setUp(t, t.TempDir(), given, needs(marks...), addresses[:r.IntN(len(addresses)+1)]...)
			in.Jobs = 1 + r.IntN(3)
			e, f := reduced(t, in)
			expect(t, f, marks, []string{"variable", "locals", "module", "output", "depends_on", " a =", " b ="})
			if strings.Count(f.all(), "resource") != len(marks) || e.LinesAfter != 5+5*len(marks) {
				t.Errorf("not minimal:\n%s", f.all())
			}
		})
	}
}
