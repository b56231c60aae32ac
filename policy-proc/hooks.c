/* The user's hooks: commands that run in the sandbox, as calls. */
#include "policy-proc/turn.h"

#define HOOK_SECONDS 600 /* unless "limit tool-time" gives a time */
#define RETURNS_MAX 3    /* in a turn */

static uint64_t
seconds_allowed(const struct conf *conf)
{
	uint64_t limit = conf_limit(conf, LIMIT_TOOL_TIME);

	return conf_limit_is_set(conf, LIMIT_TOOL_TIME) &&
		limit != CONF_UNLIMITED ?
	    limit :
	    HOOK_SECONDS;
}

static void
queue_hook(const struct hooks *hooks, struct conversation *conversation,
    const struct conf_hook *hook)
{
	struct buf line = { 0 };
	struct call *call;

	if (hook->event == HOOK_AFTER_EDIT)
		buf_printf(&line, "set --%s; ", buf_text(&hooks->files));
	buf_add_text(&line, hook->command);
	call = queue_add_command(conversation, buf_str(&line),
	    seconds_allowed(&conversation->session->conf));
	call->origin = ORIGIN_HOOK;
	call->hook = conf_hook_name(hook->event);
	buf_set(&call->subject, str_from(hook->command));
	buf_free(&line);
}

bool
hooks_queue(struct hooks *hooks, struct conversation *conversation,
    enum conf_hook_event event)
{
	const struct conf *conf = &conversation->session->conf;
	struct turn *turn = conversation->turn;

	if (hooks->next == 0) {
		if (event == HOOK_AFTER_EDIT && turn->edited.len == 0)
			return false;
		buf_set(&hooks->files, buf_str(&turn->edited));
		buf_free(&turn->edited);
		turn->hook_failed = false;
	}
	while (hooks->next < conf->hook_count && !turn->halted &&
	    conf->mode != MODE_PLAN) {
		const struct conf_hook *hook = &conf->hooks[hooks->next++];

		if (hook->event == event) {
			queue_hook(hooks, conversation, hook);
			return true;
		}
	}
	hooks->next = 0;
	return false;
}

bool
hooks_send_back(struct hooks *hooks, struct conversation *conversation)
{
	if (!conversation->turn->hook_failed || conversation->turn->halted)
		return false;
	if (hooks->returns++ < RETURNS_MAX)
		return true;
	child_notice(&conversation->session->hub, NOTICE_WARNING,
	    "a before-finish hook still fails after %d more tries; the turn ends here",
	    RETURNS_MAX);
	return false;
}
