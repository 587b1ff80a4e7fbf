# Reads meson's testlog.json. A criterion program counts as its cases, and any other test as one.

def criterion_cases:
	.name as $program
	| (.stderr // "") | split("\n")[]
	| capture("^\\[(?<verdict>PASS|FAIL|SKIP)\\] (?<text>.*)")
	| select(.text | endswith(": Test is disabled") | not) # left out by --filter, and run elsewhere
	| .text = "\($program): \(.text)";

def last_line: rtrimstr("\n") | split("\n") | last;

def whole_test:
	if .result == "OK" or .result == "EXPECTEDFAIL" then {verdict: "PASS"}
	elif .result == "SKIP" then {verdict: "SKIP", text: "\(.name): \(.stdout + (.stderr // "") | last_line)"}
	else {verdict: "FAIL", text: "\(.name): \(.result), exit status \(.returncode)"}
	end;

# A program can also fail outside its cases: by a timeout, or by a sanitizer's report at exit.
def cases:
	[criterion_cases] as $inner
	| $inner[],
	  (whole_test | select($inner == [] or (.verdict == "FAIL" and all($inner[]; .verdict != "FAIL"))));

def count($verdict): map(select(.verdict == $verdict)) | length;

map(cases)
| (.[] | select(.verdict == "SKIP") | "skipped: \(.text)"),
  (.[] | select(.verdict == "FAIL") | "failed: \(.text)"),
  "\(count("PASS")) passed, \(count("FAIL")) failed, \(count("SKIP")) skipped"
