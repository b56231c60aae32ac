/*
 * Read skills' front matter.  It is YAML, but often not valid, as when a
 * description holds a colon.  So this reads only top-level scalars, leniently.
 */
#include <ctype.h>
#include <stdlib.h>

#include "lib/base/fields.h"
#include "lib/text/utf8.h"
#include "llm-proc/skills.h"

static bool
is_space(int byte)
{
	return isspace((unsigned char)byte) != 0;
}

/* The value of a key, with the indented lines that follow it. */
static struct str
find_value(struct str matter, const char *key)
{
	struct str line, name, value = { 0 };

	while (str_split(&matter, '\n', &line)) {
		line = str_slice(line, 1, line.len);
		if (value.ptr == NULL) {
			if (str_has_byte(line, ':') &&
			    str_split(&line, ':', &name) && str_is(name, key))
				value = (struct str){ name.ptr + name.len + 1,
					line.len };
		} else if (line.len > 0 && is_space(line.ptr[0])) {
			value.len = (size_t)(line.ptr + line.len - value.ptr);
		} else if (line.len > 0) {
			break;
		}
	}
	return str_trim(value);
}

/* Append a scalar on one line, without its quotes or the mark of a block. */
static void
read_scalar(struct buf *out, struct str matter, const char *key)
{
	struct str value = find_value(matter, key), mark;
	char quote = '\0';
	bool has_gap = false;

	if (str_starts(value, "|") || str_starts(value, ">")) {
		str_split(&value, '\n', &mark);
	} else if (value.len > 1 && str_has_byte(STR("\"'"), value.ptr[0]) &&
	    value.ptr[value.len - 1] == value.ptr[0]) {
		quote = value.ptr[0];
		value = str_slice(value, 1, value.len - 1);
	}
	for (size_t i = 0; i < value.len; i++) {
		struct str rest = str_slice(value, i, value.len);
		char byte = value.ptr[i];

		if (quote == '"' && str_starts(rest, "\\n")) {
			byte = ' ';
			i++;
		} else if ((quote == '\'' && str_starts(rest, "''")) ||
		    (quote == '"' &&
			(str_starts(rest, "\\\"") ||
			    str_starts(rest, "\\\\")))) {
			byte = value.ptr[++i];
		}
		if (has_gap && !is_space(byte) && out->len > 0)
			buf_add_byte(out, ' ');
		if (!(has_gap = is_space(byte)))
			buf_add_byte(out, byte);
	}
}

static bool
says(struct str matter, const char *key, const char *word)
{
	struct buf value = { 0 };
	bool is_so;

	read_scalar(&value, matter, key);
	is_so = str_is_nocase(buf_str(&value), word);
	buf_free(&value);
	return is_so;
}

static bool
is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '-' || byte == '_';
}

static bool
is_name(struct str name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!is_name_byte(name.ptr[i]))
			return false;
	return name.len > 0 && name.len <= SKILL_NAME_MAX;
}

/* The last part but one. */
static struct str
folder_name(struct str path)
{
	struct str part, folder = { 0 };

	while (str_split(&path, '/', &part) && path.len > 0)
		folder = part;
	return folder;
}

static const struct skill *
find_name(const struct skills *skills, struct str name)
{
	for (size_t i = 0; i < skills->count; i++)
		if (str_equal(buf_str(&skills->each[i].name), name))
			return &skills->each[i];
	return NULL;
}

static void
free_skill(struct skill *skill)
{
	buf_free(&skill->name);
	buf_free(&skill->description);
	buf_free(&skill->path);
}

/* False if it is left out. */
static bool
check(const struct skills *skills, const struct skill *skill,
    struct buf *warnings)
{
	const struct skill *other = find_name(skills, buf_str(&skill->name));
	const char *path = buf_text(&skill->path);

	if (skill->description.len == 0)
		buf_printf(warnings,
		    "%s is left out: it needs a \"description:\" between two lines of \"---\", at its start\n",
		    path);
	else if (!is_name(buf_str(&skill->name)))
		buf_printf(warnings,
		    "%s is left out: its \"name:\" must be up to %d letters, digits, \"-\" and \"_\"\n",
		    path, SKILL_NAME_MAX);
	else if (other == NULL)
		return true;
	/* One skill is often installed for several agents, which is no news. */
	else if (!str_equal(buf_str(&other->description),
		     buf_str(&skill->description)))
		buf_printf(warnings, "%s is left out: %s has the same name\n",
		    path, buf_text(&other->path));
	return false;
}

static void
add(struct skills *skills, struct str path, struct str matter,
    struct buf *warnings)
{
	struct skill skill = {
		.is_for_model =
		    !says(matter, "disable-model-invocation", "true"),
		.is_for_user = !says(matter, "user-invocable", "false"),
	};

	buf_set(&skill.path, path);
	read_scalar(&skill.description, matter, "description");
	buf_truncate(&skill.description,
	    utf8_head(buf_str(&skill.description), SKILL_DESCRIPTION_MAX).len);
	read_scalar(&skill.name, matter, "name");
	if (!is_name(buf_str(&skill.name)))
		buf_set(&skill.name, folder_name(path));
	if (!check(skills, &skill, warnings)) {
		free_skill(&skill);
		return;
	}
	skills->each =
	    xreallocarray(skills->each, skills->count + 1, sizeof(skill));
	skills->each[skills->count++] = skill;
}

void
skills_parse(struct skills *skills, struct str catalogue, struct buf *warnings)
{
	struct str path, line;

	for (size_t n = 0; n < SKILLS_MAX && str_split(&catalogue, '\n', &path);
	     n++) {
		struct str matter = catalogue;

		while (str_starts(catalogue, "\t"))
			str_split(&catalogue, '\n', &line);
		matter.len -= catalogue.len;
		add(skills, path, matter, warnings);
	}
}

void
skills_free(struct skills *skills)
{
	for (size_t i = 0; i < skills->count; i++)
		free_skill(&skills->each[i]);
	free(skills->each);
	*skills = (struct skills){ 0 };
}

const struct skill *
skills_invoked(const struct skills *skills, struct str line)
{
	const struct skill *skill;
	size_t end = 1;

	if (!str_starts(line, "/"))
		return NULL;
	while (end < line.len && !is_space(line.ptr[end]))
		end++;
	skill = find_name(skills, str_slice(line, 1, end));
	return skill != NULL && skill->is_for_user ? skill : NULL;
}

const struct skill *
skills_at(const struct skills *skills, struct str path)
{
	for (size_t i = 0; i < skills->count; i++)
		if (skills->each[i].is_for_model &&
		    str_equal(buf_str(&skills->each[i].path), path))
			return &skills->each[i];
	return NULL;
}

static size_t
descriptions_size(const struct skills *skills, size_t each_max)
{
	size_t size = 0;

	for (size_t i = 0; i < skills->count; i++)
		if (skills->each[i].is_for_model)
			size += utf8_head(
			    buf_str(&skills->each[i].description), each_max)
				    .len;
	return size;
}

void
skills_describe(struct buf *out, const struct skills *skills)
{
	size_t max = SKILL_DESCRIPTION_MAX;

	while (descriptions_size(skills, max) > SKILLS_DESCRIPTIONS_MAX)
		max = max * 7 / 8;
	for (size_t i = 0; i < skills->count; i++) {
		const struct skill *skill = &skills->each[i];
		struct str text = utf8_head(buf_str(&skill->description), max);

		if (skill->is_for_model)
			buf_printf(out, "- %s (%s): %.*s%s\n",
			    buf_text(&skill->name), buf_text(&skill->path),
			    STR_ARG(text),
			    text.len < skill->description.len ? "..." : "");
	}
}

void
skills_list(struct buf *out, const struct skills *skills)
{
	for (size_t i = 0; i < skills->count; i++) {
		const struct skill *skill = &skills->each[i];
		struct buf item = { 0 };

		if (!skill->is_for_user)
			continue;
		fields_add_string(&item, "name", buf_str(&skill->name));
		fields_add_string(
		    &item, "description", buf_str(&skill->description));
		fields_add_object(out, "", buf_str(&item));
		buf_free(&item);
	}
}
