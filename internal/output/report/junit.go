package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitTotals
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

// writeJUnit shows only passing and fixed cases as passed. One that fails on the
// baseline too is skipped, as it says nothing against the candidate.
func (c *Check) writeJUnit(w io.Writer) error {
	seconds := func(s float64) string { return fmt.Sprintf("%.3f", s) }
	var suite junitSuite
	suite.Name = oneLine("tfbisect check "+c.Candidate+" "+c.Shard, maxReason)
	suite.Time = seconds(c.Seconds)
	for _, k := range c.Cases {
		class := oneLine(cmp.Or(k.Subject, "tfbisect"), maxReason)
		test := junitCase{Name: oneLine(k.Name, maxReason), Class: class, Time: seconds(k.Seconds)}
		var body page
		body.add(k.details("", Style{})...)
		if k.Failure != nil {
			body.add(clip(k.Failure.Trace, maxTrace))
		}
		message := strings.TrimSuffix(k.Label()+": "+oneLine(k.Reason, maxReason), ": ")
		problem := &junitProblem{message, strings.TrimSpace(body.String())}
		switch k.Status {
		case Passing, Fixed:
			if !k.plainlyPassing() {
				test.Output = message
			}
		case Regressed:
			test.Failure = problem
			suite.Failures++
		case StillFailing:
			test.Skipped = problem
			suite.Skipped++
		default:
			test.Error = problem
			suite.Errors++
		}
		if k.Fenced {
			test.Output = strings.TrimSpace(test.Output + "\n" + fenceCaveat)
		}
		suite.Cases = append(suite.Cases, test)
	}
	if c.Interrupted {
		problem := &junitProblem{Message: c.caveats()[0]}
		suite.Cases = append(suite.Cases,
			junitCase{Name: "interrupted", Class: "tfbisect", Time: seconds(0), Error: problem})
		suite.Errors++
	}
	suite.Tests = len(suite.Cases)
	out, err := xml.MarshalIndent(junitSuites{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	return put(w, xml.Header+string(out)+"\n")
}
