/* The names under which pinned tools are offered, and the search for one. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "imsg/mcp.h"
#include "policy-proc/mcp.h"

#define HASH_DIGITS 8
#define SERVER_NAMES_MAX 200 /* bytes, in the description of the search */
#define MATCHES_WHOLE 5      /* with their definitions */
#define MATCHES_NAMED 40
#define QUERY_WORDS_MAX 16

const struct mcp_tool *
mcp_tools_find(const struct mcp *mcp, struct str offered)
{
	for (size_t i = 0; i < mcp->tool_count; i++)
		if (str_is(offered, mcp->tools[i].offered))
			return &mcp->tools[i];
	return NULL;
}

struct action
mcp_tools_action(const struct mcp_tool *tool)
{
	return (struct action){ .class = CLASS_CALL,
		.server = str_from(tool->server->conf->name),
		.tool = tool->name };
}

/* The prefix is the user's name for the server, so none can take another's. */
static bool
choose_name(const struct mcp *mcp, struct mcp_tool *tool)
{
	char *name = tool->offered;
	int length = snprintf(name, sizeof(tool->offered), "mcp__%s__%s",
	    tool->server->conf->name, tool->name.ptr);

	for (char *dot = name; (dot = strchr(dot, '.')) != NULL;)
		*dot = '_';
	if (length > MCP_NAME_MAX ||
	    mcp_tools_find(mcp, str_from(name)) != NULL)
		snprintf(name + strnlen(name, MCP_NAME_MAX - HASH_DIGITS - 1),
		    HASH_DIGITS + 2, "_%08" PRIx32,
		    (uint32_t)str_hash(0, tool->name));
	return mcp_tools_find(mcp, str_from(name)) == NULL;
}

static bool
is_denied(const struct mcp_tool *tool, bool tainted)
{
	struct rules rules = tool->server->mcp->session->rules;
	struct action action = mcp_tools_action(tool);
	struct decision decision = { 0 };
	bool denied;

	rules.tainted = tainted;
	decision_add_objections(&decision, &rules, &action);
	denied = decision.verdict == VERDICT_DENY;
	decision_free(&decision);
	return denied;
}

static bool
is_offered(const struct mcp_tool *tool)
{
	return !tool->denied && tool->server->state != MCP_WITHDRAWN;
}

/* Returns the bytes that they would add to a request. */
static size_t
add_tools(struct mcp *mcp, struct mcp_server *server)
{
	struct str rest = buf_str(&server->pinned);
	struct field field;
	size_t size = 0;

	while (fields_next(&rest, &field)) {
		struct mcp_tool tool = { .server = server,
			.name = fields_string(field.bytes, "name"),
			.description =
			    fields_string(field.bytes, "description"),
			.schema = fields_string(field.bytes, "schema") };

		if (!mcp_is_tool_name(tool.name) || !choose_name(mcp, &tool))
			continue;
		tool.denied = is_denied(&tool, false) && is_denied(&tool, true);
		if (!tool.denied)
			size += strlen(tool.offered) + tool.description.len +
			    tool.schema.len;
		mcp->tools = xreallocarray(
		    mcp->tools, mcp->tool_count + 1, sizeof(tool));
		mcp->tools[mcp->tool_count++] = tool;
	}
	return size;
}

void
mcp_tools_init(struct mcp *mcp)
{
	size_t size = 0;

	for (size_t i = 0; i < SERVERS_MAX; i++)
		size += add_tools(mcp, &mcp->servers[i]);
	mcp->by_search = size > MCP_OFFER_MAX;
	if (size > 0)
		mcp_tools_offer(mcp);
}

static void
add_offer(struct buf *list, const struct session *session, const char *name,
    struct str description, struct str schema)
{
	struct buf item = { 0 };

	fields_add_text(&item, "name", name);
	record_add_redacted(session, &item, "description", description);
	fields_add_string(&item, "schema", schema);
	fields_add_object(list, "", buf_str(&item));
	buf_free(&item);
}

/* These two never change, so a provider's cache of the prompt stays good. */
static void
offer_search(struct buf *list, const struct mcp *mcp)
{
	struct buf text = { 0 };
	size_t start;

	buf_add_text(&text,
	    "Find more tools by keyword, with their schemas. They come from these MCP servers:");
	start = text.len;
	for (size_t i = 0; i < SERVERS_MAX; i++)
		if (mcp->servers[i].pinned.len > 0 &&
		    !str_ends(buf_str(&text), "..."))
			buf_printf(&text, " %s",
			    text.len - start < SERVER_NAMES_MAX ?
				mcp->servers[i].conf->name :
				"...");
	add_offer(list, mcp->session, "mcp_search", buf_str(&text),
	    STR("{\"type\":\"object\",\"properties\":{\"query\":{\"type\":\"string\"}},\"required\":[\"query\"]}"));
	add_offer(list, mcp->session, "mcp_call",
	    STR("Call a tool that mcp_search found."),
	    STR("{\"type\":\"object\",\"properties\":{\"name\":{\"type\":\"string\"},\"arguments\":{\"type\":\"object\"}},\"required\":[\"name\",\"arguments\"]}"));
	buf_free(&text);
}

void
mcp_tools_offer(const struct mcp *mcp)
{
	struct buf list = { 0 };

	if (mcp->by_search)
		offer_search(&list, mcp);
	for (size_t i = 0; i < mcp->tool_count && !mcp->by_search; i++)
		if (is_offered(&mcp->tools[i]))
			add_offer(&list, mcp->session, mcp->tools[i].offered,
			    mcp->tools[i].description, mcp->tools[i].schema);
	SEND(
	    &mcp->session->hub, PROC_LLM, extra_tools, .tools = buf_str(&list));
	buf_free(&list);
}

/* A word counts for more in the name.  A query with none matches all. */
static unsigned
score(const struct mcp_tool *tool, struct str query)
{
	unsigned total = str_is(str_trim(query), tool->offered) ? 100 : 0;
	size_t words = 0, end;

	for (size_t at = 0; at < query.len && words < QUERY_WORDS_MAX;
	     at = end + 1) {
		char *word;

		for (end = at; end < query.len &&
		     (isalnum((unsigned char)query.ptr[end]) ||
			 !isascii(query.ptr[end]));)
			end++;
		if (end == at)
			continue;
		word = str_dup(str_slice(query, at, end));
		/* A plural finds the singular too. */
		if (end - at > 3 && word[end - at - 1] == 's')
			word[end - at - 1] = '\0';
		total += 3 * (strcasestr(tool->offered, word) != NULL) +
		    (tool->description.len > 0 &&
			strcasestr(tool->description.ptr, word) != NULL);
		words++;
		free(word);
	}
	return words > 0 ? total : 1;
}

void
mcp_tools_search(const struct mcp *mcp, struct str query, struct buf *out)
{
	unsigned *scores = xcalloc(mcp->tool_count + 1, sizeof(*scores));
	size_t matches = 0, shown;

	for (size_t i = 0; i < mcp->tool_count; i++)
		if (is_offered(&mcp->tools[i]))
			matches +=
			    (scores[i] = score(&mcp->tools[i], query)) > 0;
	buf_printf(out, "%zu %s.", matches,
	    matches == 1 ? "tool matches" : "tools match");
	for (shown = 0; shown < matches && shown < MATCHES_NAMED; shown++) {
		const struct mcp_tool *tool;
		size_t best = 0;

		for (size_t i = 1; i < mcp->tool_count; i++)
			if (scores[i] > scores[best])
				best = i;
		scores[best] = 0;
		tool = &mcp->tools[best];
		if (shown == 0 ||
		    (shown < MATCHES_WHOLE &&
			out->len + tool->description.len + tool->schema.len <
			    MCP_OFFER_MAX))
			buf_printf(out, "\n\n%s\n%.*s\nArguments: %.*s",
			    tool->offered, STR_ARG(tool->description),
			    STR_ARG(tool->schema));
		else
			buf_printf(out, "\nAlso: %s", tool->offered);
	}
	free(scores);
}
