/*
 * What agentd-policy and agentd-shell agree on, besides their messages.
 *
 * shell_analyse.patterns has, for each run rule with a pattern: its index in
 * two bytes, a byte that is 1 for a permit, and the counted pattern.
 *
 * shell_line.commands has, for each simple command: a byte of the flags below,
 * four bytes of NAMED_BIT()s, and the counted strings of struct command in
 * policy-proc/line.h.
 */
#ifndef IMSG_SHELL_LINE_H
#define IMSG_SHELL_LINE_H

/* It only runs another listed command. */
#define COMMAND_TRANSPARENT 0x1
#define COMMAND_OPAQUE 0x2    /* its program is not known */
#define COMMAND_JOBS 0x4      /* it shows the output of background jobs */
#define COMMAND_LOOKS 0x8     /* it shows files or their state, as ls does */
#define COMMAND_HARMLESS 0x10 /* it needs neither to write nor to connect */
#define COMMAND_HISTORY 0x20  /* it may show what git's history holds */

#define LINE_COMMANDS_MAX 32768 /* as many as 64 KiB can spell out */
#define LINE_EMPTIED_MAX 16     /* further files are not listed */

#endif
