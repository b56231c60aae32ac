/* What the user has allowed "for this session". */
#include "policy-proc/grants.h"
#include "lib/conf/registries.h"

const char *
grants_registry(const struct action *action)
{
	enum named_class registry = action->class == CLASS_CONNECT ?
	    registry_find(action->at) :
	    NAMED_NONE;

	return registry != NAMED_NONE ? named_class_name(registry) : NULL;
}

static void
name_grant(struct buf *out, const struct action *action, struct str line)
{
	if (action->command != NULL && action->command->grant.len > 0) {
		buf_printf(out, "run %.*s", STR_ARG(action->command->grant));
	} else if (action->class == CLASS_RUN) {
		buf_printf(out, "run exactly `%.*s`", STR_ARG(line));
	} else if (action->class == CLASS_USE) {
		buf_printf(out, "use %.*s %.*s %.*s",
		    STR_ARG(action->credential), STR_ARG(action->method),
		    STR_ARG(str_is(action->method, "GET") ? STR("*") :
							    action->path));
	} else if (grants_registry(action) != NULL) {
		buf_printf(out, "connect %s", grants_registry(action));
	} else if (action->at != NULL) {
		buf_printf(out, "%s ", action_class_name(action->class));
		authority_format(out, action->at);
	} else if (action->class == CLASS_CALL) {
		buf_printf(out, "call %.*s %.*s", STR_ARG(action->server),
		    STR_ARG(action->tool));
	} else {
		buf_printf(out, "%s any file in %s",
		    action_class_name(action->class),
		    action->root != NULL ? action->root : "the project");
	}
}

static bool
holds(const struct buf *set, struct str grant)
{
	struct str rest = buf_str(set), held;

	while (str_split(&rest, '\0', &held))
		if (str_equal(held, grant))
			return true;
	return false;
}

static void
insert(struct buf *set, struct str grant)
{
	if (holds(set, grant))
		return;
	buf_add_str(set, grant);
	buf_add_byte(set, '\0');
}

void
grants_want(struct buf *wanted, const struct action *action, struct str line)
{
	struct buf grant = { 0 };

	/* Past this size a set is neither offered nor covered. */
	if (wanted->len > GRANTS_OFFER_MAX)
		return;
	name_grant(&grant, action, line);
	insert(wanted, buf_str(&grant));
	buf_free(&grant);
}

bool
grants_cover(const struct buf *held, const struct buf *wanted)
{
	struct str rest = buf_str(wanted), grant;

	while (str_split(&rest, '\0', &grant))
		if (!holds(held, grant))
			return false;
	return wanted->len > 0 && wanted->len <= GRANTS_OFFER_MAX;
}

void
grants_offer(const struct buf *held, const struct buf *wanted, struct buf *out)
{
	struct str rest = buf_str(wanted), grant;

	if (wanted->len > GRANTS_OFFER_MAX ||
	    held->len + wanted->len > GRANTS_MAX)
		return;
	while (str_split(&rest, '\0', &grant))
		if (!holds(held, grant))
			buf_printf(out, "%s%.*s", out->len > 0 ? ", " : "",
			    STR_ARG(grant));
}

void
grants_add(struct buf *held, const struct buf *wanted)
{
	struct str rest = buf_str(wanted), grant;

	while (str_split(&rest, '\0', &grant))
		insert(held, grant);
}
