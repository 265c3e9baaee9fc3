// Package process reads how a process ended and, on Linux and macOS, the machine's table of processes.
package process

// A Tree lists the children of each process.
type Tree map[int][]int

// Descendants returns the processes below one, parents before their children.
func (t Tree) Descendants(pid int) []int {
	// A table that was read while ids were reused may have a cycle.
	seen := map[int]bool{pid: true}
	found := []int{pid}
	for i := 0; i < len(found); i++ {
		for _, child := range t[found[i]] {
			if !seen[child] {
				seen[child] = true
				found = append(found, child)
			}
		}
	}
	return found[1:]
}
