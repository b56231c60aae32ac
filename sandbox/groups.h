/*
 * Named groups of system calls, from which confine() builds a filter.  No rule
 * overrides another: if two rules of a process disagree, it does not start.
 */
#ifndef SANDBOX_GROUPS_H
#define SANDBOX_GROUPS_H

#include <errno.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum rule_kind {
	RULE_END,
	RULE_ALLOW,
	RULE_ANSWER /* the call does not run, and gets a fixed result */
};

struct syscall_rule {
	enum rule_kind kind;
	int number; /* negative where this architecture has no such call */
	const char *name;
	int error;
	struct condition {
		unsigned argument;
		uint64_t mask; /* if not 0, (argument & mask) must be value */
		uint64_t value;
	} conditions[2];
};

/* clang-format off */
#define RULE(kind, call, error, ...) \
	{ kind, SCMP_SYS(call), #call, error, { __VA_ARGS__ } }
#define ALLOW(call) RULE(RULE_ALLOW, call, 0, { 0, 0, 0 })
#define ALLOW_MASKED(call, argument, mask, value) \
	RULE(RULE_ALLOW, call, 0, { argument, mask, value })
#define ALLOW_IF(call, argument, value) \
	ALLOW_MASKED(call, argument, UINT32_MAX, value)
#define ALLOW_WITHOUT(call, argument, bits) ALLOW_MASKED(call, argument, bits, 0)
#define ALLOW_WITH_NEITHER(call, argument, bits, other, other_bits) \
	RULE(RULE_ALLOW, call, 0, { argument, bits, 0 }, { other, other_bits, 0 })
#define ANSWER(call, error) RULE(RULE_ANSWER, call, error, { 0, 0, 0 })
#define ANSWER_IF(call, argument, value, error) \
	RULE(RULE_ANSWER, call, error, { argument, UINT32_MAX, value })
#define END { RULE_END, 0, NULL, 0, { { 0, 0, 0 } } }
/* clang-format on */

/* Whether the two give different results for some call. */
bool rule_contradicts(const struct syscall_rule *, const struct syscall_rule *);
/* Add it to a filter, or end the process if it could never take effect. */
void rule_add(scmp_filter_ctx, const struct syscall_rule *);

extern const struct syscall_rule group_stdio[];
extern const struct syscall_rule group_events[];
extern const struct syscall_rule group_nofiles[];
extern const struct syscall_rule group_notty[];
extern const struct syscall_rule group_threads[];
extern const struct syscall_rule group_fork[];
extern const struct syscall_rule group_sockio[];
extern const struct syscall_rule group_tty[];
extern const struct syscall_rule group_children[];
extern const struct syscall_rule group_append[];
extern const struct syscall_rule group_lock[];
extern const struct syscall_rule group_curl[];
extern const struct syscall_rule group_files[];
extern const struct syscall_rule group_git[];
extern const struct syscall_rule group_chmod[];
extern const struct syscall_rule group_door[];
extern const struct syscall_rule group_dial[];
extern const struct syscall_rule group_listen[];
extern const struct syscall_rule group_accept[];
/* Every process gets this one.  It is empty in an ordinary build. */
extern const struct syscall_rule group_sanitizer[];

#endif
