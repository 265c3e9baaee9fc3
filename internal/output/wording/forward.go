package wording

import "github.com/tfbisect/tfbisect/internal/output/report"

func init() { report.Forward = Write }
