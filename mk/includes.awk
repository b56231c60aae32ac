# A process's source may include lib/, imsg/, sandbox/ and its own folder, but
# never another process's.

BEGIN {
	# The folders that each program is made of, besides the common three.
	split("agentd/core agentd/term agentd," \
	    "agentd/ctl agentd," \
	    "audit-proc,llm-proc,policy-proc,parse-proc/shell," \
	    "tool-proc tool-proc/launch tool-proc/relay," \
	    "tool-proc/reaper,tool-proc/runner," \
	    "tree-proc tree-proc/gate tree-proc/git,tree-proc/door,parse-proc/schema," \
	    "mcp-proc,mcp-proc/tool tool-proc/launch tool-proc/relay," \
	    "parse-proc/conf,parse-proc/diff,parse-proc/markdown," \
	    "parse-proc/html,net-proc/dial,net-proc/web net-proc/web/tables net-proc," \
	    "net-proc/wait,net-proc/broker net-proc", programs, ",")
}

function folder(path) {
	return sub(/\/[^\/]*$/, "", path) ? path : ""
}

function holds(program, name) {
	return index(" " program " ", " " name " ") > 0
}

# Every program that has the first folder must have the second too.
function may_include(from, to,    i, known) {
	if (to == "" || to == from || to ~ /^(lib\/.*|imsg|sandbox)$/)
		return 1
	# The supervisor and the terminal meet only in agentd/front.h.
	if (from ~ /^agentd\/(core|term)$/ && to ~ /^agentd\/(core|term)$/)
		return 0
	for (i in programs) {
		if (holds(programs[i], from) && !holds(programs[i], to))
			return 0
		known += holds(programs[i], from)
	}
	return known > 0
}

/^#[ \t]*include[ \t]*"/ {
	split($0, quoted, "\"")
	if (!may_include(folder(FILENAME), folder(quoted[2]))) {
		printf "%s:%d: %s belongs to another part; " \
		    "move what is shared to agentd/front.h, lib/ or imsg/\n", FILENAME, FNR, quoted[2]
		failed = 1
	}
}

END {
	exit failed
}
