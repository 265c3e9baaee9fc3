package fence

import "strings"

// containerOptions lift the three Docker defaults that forbid nested namespaces.
var containerOptions = []string{
	"--security-opt seccomp=unconfined", "--security-opt apparmor=unconfined", "--security-opt systempaths=unconfined",
}

func containerAdvice(goos string) string {
	return "save tfbisect's Linux build as tfbisect-linux in your home directory, and run it in a container.\n" +
		"Pass your credentials with -e or -v, and tag the image with your Terraform version:\n" + containerCommand(goos)
}

// containerCommand is for PowerShell on Windows, and for a POSIX shell elsewhere.
func containerCommand(goos string) string {
	start := `docker run --rm -it --user "$(id -u):$(id -g)" -e HOME=/tmp`
	continuation := `\`
	if goos == "windows" {
		start = "docker run --rm -it"
		continuation = "`"
	}
	return strings.Join([]string{
		start,
		// Without the braces, PowerShell takes the colon for part of the variable's name.
		`-v "${PWD}:/config:ro" -w /config -v "${HOME}/tfbisect-linux:/tfbisect:ro"`,
		strings.Join(containerOptions, " "),
		"--entrypoint /tfbisect hashicorp/terraform run --apply",
	}, " "+continuation+"\n  ")
}
