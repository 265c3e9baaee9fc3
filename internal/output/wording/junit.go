package wording

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/tfbisect/tfbisect/internal/output/inert"
	"github.com/tfbisect/tfbisect/internal/output/layout"
	"github.com/tfbisect/tfbisect/internal/output/report"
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
func (c check) writeJUnit(w io.Writer) error {
	seconds := func(s float64) string { return fmt.Sprintf("%.3f", s) }
	var suite junitSuite
	suite.Name = inert.Line("tfbisect check "+c.Candidate+" "+c.Shard, maxReason)
	suite.Time = seconds(c.Seconds)
	for _, k := range c.Cases {
		class := inert.Line(cmp.Or(k.Subject, "tfbisect"), maxReason)
		test := junitCase{Name: inert.Line(k.Name, maxReason), Class: class, Time: seconds(k.Seconds)}
		body := layout.Compact(details(k))
		if k.Failure != nil {
			body += "\n\n" + inert.Clip(k.Failure.Trace, maxTrace)
		}
		message := Label(k)
		if k.Reason != "" {
			message += ": " + inert.Line(k.Reason, maxReason)
		}
		problem := &junitProblem{message, strings.TrimSpace(body)}
		switch k.Status {
		case report.Passing, report.Fixed:
			if !plainlyPassing(k) {
				test.Output = strings.TrimSpace(message + "\n" + layout.Compact([]layout.Block{layout.Paragraph(changesOf(k))}))
			}
		case report.Regressed:
			test.Failure = problem
			suite.Failures++
		case report.StillFailing:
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
		problem := &junitProblem{Message: interruptedCaveat}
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
