/*
 * Show a server's statements and tools.  Each line of the server's own begins
 * with a margin, so that none can pass for a heading or for the question.
 */
#include "agentd/ctl/mcp.h"
#include "imsg/mcp.h"
#include "lib/base/fields.h"

static bool
has_line(struct str text, struct str wanted)
{
	struct str line;

	while (str_split(&text, '\n', &line))
		if (str_equal(line, wanted))
			return true;
	return false;
}

static void
put_line(struct ctl *ctl, int mark, const char *margin, struct str line)
{
	enum ctl_style style = mark == '+' ? CTL_GREEN : CTL_RED;

	ctl_printf(ctl, mark == ' ' ? CTL_PLAIN : style, "%c %s%.*s", mark,
	    margin, STR_ARG(line));
	ctl_put(ctl, CTL_PLAIN, STR("\n"));
}

/* The lines that are gone, and then all that there are now. */
static void
put_lines(struct ctl *ctl, const char *margin, struct str old, struct str now,
    bool marked)
{
	struct str rest = old, line;

	while (str_split(&rest, '\n', &line))
		if (!has_line(now, line))
			put_line(ctl, '-', margin, line);
	while (str_split(&now, '\n', &line))
		put_line(ctl, marked && !has_line(old, line) ? '+' : ' ',
		    margin, line);
}

void
mcp_show_statements(
    struct ctl *ctl, const struct pin *old, const struct pin *pin)
{
	ctl_printf(ctl, CTL_BOLD, "statements\n");
	put_lines(ctl, "", buf_str(&old->statements), buf_str(&pin->statements),
	    old->statements.len > 0);
}

static void
put_tool(struct ctl *ctl, const char *change, struct str old, struct str tool)
{
	struct str name = fields_string(tool.len > 0 ? tool : old, "name");

	ctl_printf(ctl, CTL_BOLD, "\n%stool %.*s\n", change, STR_ARG(name));
	put_lines(ctl, "| ", fields_string(old, "description"),
	    fields_string(tool, "description"), change[0] != '\0');
	put_lines(ctl, "schema ", fields_string(old, "schema"),
	    fields_string(tool, "schema"), change[0] != '\0');
}

void
mcp_show_tools(struct ctl *ctl, const struct pin *old, const struct pin *pin)
{
	struct str rest = buf_str(&pin->tools);
	struct field tool;
	size_t same = 0;

	while (fields_next(&rest, &tool)) {
		struct str before = mcp_find_tool(
		    buf_str(&old->tools), fields_string(tool.bytes, "name"));

		if (old->statements.len == 0)
			put_tool(ctl, "", before, tool.bytes);
		else if (str_equal(before, tool.bytes))
			same++;
		else
			put_tool(ctl, before.len > 0 ? "changed " : "new ",
			    before, tool.bytes);
	}
	for (rest = buf_str(&old->tools); fields_next(&rest, &tool);)
		if (mcp_find_tool(
			buf_str(&pin->tools), fields_string(tool.bytes, "name"))
			.len == 0)
			put_tool(ctl, "removed ", tool.bytes, STR(""));
	if (same > 0)
		ctl_printf(ctl, CTL_PLAIN, "\n%zu %s unchanged.\n", same,
		    same == 1 ? "tool is" : "tools are");
}

size_t
mcp_count_tools(const struct pin *pin)
{
	struct str rest = buf_str(&pin->tools);
	struct field tool;
	size_t count = 0;

	while (fields_next(&rest, &tool))
		count++;
	return count;
}
