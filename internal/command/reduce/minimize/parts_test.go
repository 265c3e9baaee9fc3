package minimize

import "testing"

func TestWhatShapesARandomValueStays(t *testing.T) {
	given := files{"main.tf": `
resource "random_string" "tail" {
  length  = 6
  upper   = false
  keepers = { a = 1 }
}
resource "random_pet" "unused" { length = 3 }
resource "cloud_thing" "it" { name = random_string.tail.result }
`}
	for name, test := range map[string]struct {
		applies bool
		failing string
		stays   bool
	}{
		"an apply draws it":       {true, "cloud_thing.it", true},
		"a plan does not":         {false, "cloud_thing.it", false},
		"it is itself what fails": {true, "random_string.tail", false},
	} {
		t.Run(name, func(t *testing.T) {
			in := setUp(t, t.TempDir(), given, needs("name = random_string.tail.result"), test.failing)
			in.Applies = test.applies
			_, f := reduced(t, in)
			if f.has("upper = false") != test.stays {
				t.Errorf("got %s", f.all())
			}
			expect(t, f, nil, []string{"keepers", "random_pet"})
		})
	}
}
