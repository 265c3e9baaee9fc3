package search

// Repeat makes up to limit tries, and stops after the first that is enough. It returns all that were made.
func Repeat[T any](limit int, try func(made []T) (T, error), enough func(T) bool) (made []T, err error) {
	for len(made) < limit {
		next, err := try(made)
		if err != nil {
			return made, err
		}
		made = append(made, next)
		if enough(next) {
			break
		}
	}
	return made, nil
}

const (
	// SteadyAfter is how often a symptom must be seen, and never missed, to count as steady.
	SteadyAfter = 3
	// An intermittent symptom gets enough repeats to make a wrong "good" this unlikely, within bounds.
	acceptedRisk           = 0.01
	minRepeats, maxRepeats = 10, 50
)

// repeatsFor is how many passes in a row show that an intermittent symptom is not there.
func repeatsFor(hits, misses int) int {
	repeats := minRepeats
	for repeats < maxRepeats && FalseGood(hits, misses, repeats) > acceptedRisk {
		repeats++
	}
	return repeats
}

// FalseGood is the chance that a bad release passes so many runs in a row. It averages over every
// failure rate that fits the sightings (the rule of succession), so few sightings give a cautious figure.
func FalseGood(hits, misses, repeats int) float64 {
	chance := 1.0
	for i := range repeats {
		chance *= float64(misses+1+i) / float64(hits+misses+2+i)
	}
	return chance
}
