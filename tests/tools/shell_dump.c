/*
 * For tests that compare the shell analysis with another parser's.  Reads lines
 * of shell that each end in a NUL, and prints a JSON object for each.
 */
#include <stdio.h>
#include <stdlib.h>

#include "parse-proc/shell/shell.h"

/* Each byte as the character of that number. */
static void
print_bytes(struct str text)
{
	putchar('"');
	for (size_t i = 0; i < text.len; i++) {
		unsigned char byte = (unsigned char)text.ptr[i];

		if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
			printf("\\u%04x", byte);
		else
			putchar(byte);
	}
	putchar('"');
}

static void
print_command(const struct shell_command *command)
{
	const char *comma = "";

	printf("{\"wrapped\":%d,\"altered\":%d,\"classes\":[", command->wrapped,
	    command->altered);
	for (enum named_class named = NAMED_NONE; named < NAMED_COUNT;
	     named++) {
		if (shell_in_class(command, named)) {
			printf("%s\"%s\"", comma, named_class_name(named));
			comma = ",";
		}
	}
	printf("],\"words\":[");
	for (size_t i = 0; i < command->word_count; i++) {
		printf("%s", i > 0 ? "," : "");
		print_bytes(command->words[i].text);
	}
	printf("]}");
}

int
main(void)
{
	char *text = NULL;
	size_t room = 0;

	while (getdelim(&text, &room, '\0', stdin) > 0) {
		struct shell_line line;

		shell_analyse(&line, str_from(text), "/home/me/project", NULL,
		    "/home/me");
		printf("{\"unanalysed\":");
		print_bytes(str_from(line.unanalysed));
		printf(",\"commands\":[");
		for (size_t i = 0; i < line.count; i++) {
			printf("%s", i > 0 ? "," : "");
			print_command(line.commands[i]);
		}
		printf("]}\n");
		shell_free(&line);
	}
	free(text);
	return 0;
}
