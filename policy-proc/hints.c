/* Notes that keep the model from misreading a result.  They decide nothing. */
#include "policy-proc/policy.h"
#include "policy-proc/scope.h"

#define MASKS_MAX (16 * KIB) /* of their paths; the rest get no note */
#define WORDS_MAX 512        /* of a line that are looked at */

void
hints_learn_mask(struct policy *policy, struct str path)
{
	if (policy->masks.len + path.len >= MASKS_MAX)
		return;
	buf_add_str(&policy->masks, path);
	buf_add_byte(&policy->masks, '\0');
}

static bool
explain_mask(struct policy *policy, struct str word)
{
	struct str rest = buf_str(&policy->masks), mask;
	struct buf path = { 0 };
	bool found = false;

	if (scope_path(str_from(policy->setup.project), word, &path))
		while (!found && str_split(&rest, '\0', &mask))
			found =
			    str_equal(
				str_slice(buf_str(&path), 0, mask.len), mask) &&
			    (path.len == mask.len || path.ptr[mask.len] == '/');
	if (found)
		result_note(policy,
		    "The rules deny reading %.*s, so commands see an empty, read-only stand-in for it.",
		    STR_ARG(mask));
	buf_free(&path);
	return found;
}

void
hints_for_command(struct policy *policy)
{
	const struct shell_line *line = &policy->call.line;
	size_t left = policy->masks.len > 0 ? WORDS_MAX : 0;

	for (size_t i = 0; i < line->count; i++) {
		const struct shell_command *command = line->commands[i];
		size_t words = command->word_count;

		for (size_t j = 0;
		     j < words + command->redirect_count && left > 0;
		     j++, left--)
			if (explain_mask(policy,
				j < words ?
				    command->words[j].text :
				    command->redirects[j - words].target.text))
				return;
	}
}

/* Else a model copies the spelling into the file that it writes back. */
void
hints_for_file(struct policy *policy)
{
	struct str text = buf_str(&policy->call.result.text);
	struct buf revealed = { 0 };

	wrap_reveal(&revealed, text);
	if (revealed.len != text.len)
		result_note(policy,
		    "Invisible characters and bytes that are not UTF-8 are shown as \\u{N} and \\xNN, which is not what the file holds. Edit around them with edit_file.");
	buf_free(&revealed);
}
