/*
 * The tools that MCP servers bring, and what to do if one is refused.  No I/O.
 */
#ifndef LLM_EXTRA_TOOLS_H
#define LLM_EXTRA_TOOLS_H

#include "llm-proc/schema.h"

/* Each refusal by the provider takes a tool one step down. */
enum tool_form {
	FORM_ADAPTED,
	/* It takes any object, and its description says which. */
	FORM_DESCRIBED,
	FORM_LEFT_OUT
};

struct extra_tool {
	struct buf name;
	struct buf description;
	struct buf schema;
	enum tool_form form;
};

struct extra_tools {
	struct extra_tool *each;
	size_t count;
	bool proven; /* a request has succeeded with them as they are */
};

/* From a list of objects with name, description and schema. */
void extra_tools_set(struct extra_tools *, struct str list);
/* Offer each in its first form again. */
void extra_tools_reset(struct extra_tools *);
void extra_tools_describe(struct buf *description, struct buf *schema,
    const struct extra_tool *, enum dialect);
/*
 * Step down the tool that the provider's complaint names, or else all.  first
 * is how many other tools come before them.  False if none was left.
 */
bool extra_tools_step_down(
    struct extra_tools *, struct str complaint, size_t first);

#endif
