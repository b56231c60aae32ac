/* Run at build time: print charset_tables, as iconv(3) has them. */
#include <err.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>

#include "net-proc/web/charset.h"

/* Where browsers read a label as a superset, so do we. */
static const struct {
	const char *name;
	bool has_pairs;
	const char *labels;
} charsets[] = {
	{ "CP1252", false,
	    "windows-1252 cp1252 iso-8859-1 iso8859-1 latin1 us-ascii ascii" },
	{ "CP874", false, "windows-874 tis-620 iso-8859-11" },
	{ "CP1250", false, "windows-1250 cp1250" },
	{ "CP1251", false, "windows-1251 cp1251" },
	{ "CP1253", false, "windows-1253 cp1253" },
	{ "CP1254", false, "windows-1254 cp1254 iso-8859-9 latin5" },
	{ "CP1255", false, "windows-1255 cp1255" },
	{ "CP1256", false, "windows-1256 cp1256" },
	{ "CP1257", false, "windows-1257 cp1257" },
	{ "CP1258", false, "windows-1258 cp1258" },
	{ "IBM866", false, "ibm866 cp866" },
	{ "ISO-8859-2", false, "iso-8859-2 iso8859-2 latin2" },
	{ "ISO-8859-3", false, "iso-8859-3 latin3" },
	{ "ISO-8859-4", false, "iso-8859-4 latin4" },
	{ "ISO-8859-5", false, "iso-8859-5" },
	{ "ISO-8859-6", false, "iso-8859-6" },
	{ "ISO-8859-7", false, "iso-8859-7" },
	{ "ISO-8859-8", false, "iso-8859-8 iso-8859-8-i" },
	{ "ISO-8859-10", false, "iso-8859-10 latin6" },
	{ "ISO-8859-13", false, "iso-8859-13" },
	{ "ISO-8859-14", false, "iso-8859-14" },
	{ "ISO-8859-15", false, "iso-8859-15 iso8859-15 latin9" },
	{ "ISO-8859-16", false, "iso-8859-16" },
	{ "KOI8-R", false, "koi8-r koi8" },
	{ "KOI8-U", false, "koi8-u" },
	{ "MACINTOSH", false, "macintosh x-mac-roman" },
	{ "CP932", true, "shift_jis shift-jis sjis x-sjis windows-31j ms932" },
	{ "EUC-JP", true, "euc-jp x-euc-jp" },
	{ "GB18030", true, "gbk gb2312 gb18030 x-gbk" },
	{ "BIG5", true, "big5 big5-hkscs" },
	{ "CP949", true, "euc-kr ks_c_5601-1987 windows-949" },
};

/* The one character that these bytes stand for, or 0. */
static unsigned
convert(iconv_t converter, int lead, int trail)
{
	char bytes[2] = { (char)lead, (char)trail }, *in = bytes;
	unsigned char unit[2];
	char *out = (char *)unit;
	size_t in_left = trail != 0 ? 2 : 1, out_left = sizeof(unit);

	iconv(converter, NULL, NULL, NULL, NULL);
	if (iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1 ||
	    iconv(converter, NULL, NULL, &out, &out_left) == (size_t)-1 ||
	    out_left != 0)
		return 0;
	return (unsigned)unit[0] << 8 | unit[1];
}

static void
print_pairs(iconv_t converter)
{
	printf("(const uint16_t[128][%d]){\n", 256 - CHARSET_TRAIL_MIN);
	for (int lead = 0x80; lead < 256; lead++) {
		printf("{");
		for (int trail = CHARSET_TRAIL_MIN; trail < 256; trail++)
			printf("%u,", convert(converter, lead, trail));
		printf("},\n");
	}
	printf("}");
}

int
main(void)
{
	printf("#include \"net-proc/web/charset.h\"\n");
	printf("const struct charset charset_tables[] = {\n");
	for (size_t i = 0; i < NITEMS(charsets); i++) {
		iconv_t converter = iconv_open("UTF-16BE", charsets[i].name);

		if ((intptr_t)converter == -1)
			err(1, "iconv lacks %s; install its gconv modules",
			    charsets[i].name);
		printf("{ \" %s \", {", charsets[i].labels);
		for (int byte = 0x80; byte < 256; byte++)
			printf("%u,", convert(converter, byte, 0));
		printf("},\n");
		if (charsets[i].has_pairs)
			print_pairs(converter);
		else
			printf("NULL");
		printf("},\n");
		iconv_close(converter);
	}
	printf("{ NULL, { 0 }, NULL } };\n");
	return fflush(stdout) != 0;
}
