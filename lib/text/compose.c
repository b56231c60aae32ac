/*
 * Unicode's canonical composition, for Latin, modern Greek, Cyrillic, kana and
 * Hangul.  macOS stores these letters in parts, and models write them whole.
 */
#include "lib/text/compose.h"
#include "lib/text/utf8.h"

#define HANGUL_FIRST 0xac00
#define HANGUL_LAST 0xd7a3
#define HANGUL_VOWELS 21
#define HANGUL_FINALS 28

/* For each mark, pairs of a letter and that letter with the mark. */
/* clang-format off */
static const struct {
	uint32_t mark;
	const char *pairs;
} marks[] = {
	{ 0x0300, "AÀEÈIÌOÒUÙaàeèiìoòuùÜǛüǜNǸnǹЕЀИЍеѐиѝĒḔēḕŌṐōṑWẀwẁÂẦâầĂẰăằÊỀêề"
	    "ÔỒôồƠỜơờƯỪưừYỲyỳ" },
	{ 0x0301, "AÁEÉIÍOÓUÚYÝaáeéiíoóuúyýCĆcćLĹlĺNŃnńRŔrŕSŚsśZŹzźÜǗüǘGǴgǵÅǺåǻ"
	    "ÆǼæǽØǾøǿΑΆΕΈΗΉΙΊΟΌΥΎΩΏϊΐαάεέηήιίϋΰοόυύωώϒϓГЃКЌгѓкќÇḈçḉĒḖēḗÏḮ"
	    "ïḯKḰkḱMḾmḿÕṌõṍŌṒōṓPṔpṕŨṸũṹWẂwẃÂẤâấĂẮăắÊẾêếÔỐôốƠỚơớƯỨưứ" },
	{ 0x0302, "AÂEÊIÎOÔUÛaâeêiîoôuûCĈcĉGĜgĝHĤhĥJĴjĵSŜsŝWŴwŵYŶyŷZẐzẑẠẬạậẸỆẹệ"
	    "ỌỘọộ" },
	{ 0x0303, "AÃNÑOÕaãnñoõIĨiĩUŨuũVṼvṽÂẪâẫĂẴăẵEẼeẽÊỄêễÔỖôỗƠỠơỡƯỮưữYỸyỹ" },
	{ 0x0304, "AĀaāEĒeēIĪiīOŌoōUŪuūÜǕüǖÄǞäǟȦǠȧǡÆǢæǣǪǬǫǭÖȪöȫÕȬõȭȮȰȯȱYȲyȳИӢиӣ"
	    "УӮуӯGḠgḡḶḸḷḹṚṜṛṝ" },
	{ 0x0306, "AĂaăEĔeĕGĞgğIĬiĭOŎoŏUŬuŭУЎИЙийуўЖӁжӂАӐаӑЕӖеӗȨḜȩḝẠẶạặ" },
	{ 0x0307, "CĊcċEĖeėGĠgġIİZŻzżAȦaȧOȮoȯBḂbḃDḊdḋFḞfḟHḢhḣMṀmṁNṄnṅPṖpṗRṘrṙSṠ"
	    "sṡŚṤśṥŠṦšṧṢṨṣṩTṪtṫWẆwẇXẊxẋYẎyẏſẛ" },
	{ 0x0308, "AÄEËIÏOÖUÜaäeëiïoöuüyÿYŸΙΪΥΫιϊυϋϒϔЕЁІЇеёіїАӒаӓӘӚәӛЖӜжӝЗӞзӟИӤ"
	    "иӥОӦоӧӨӪөӫЭӬэӭУӰуӱЧӴчӵЫӸыӹHḦhḧÕṎõṏŪṺūṻWẄwẅXẌxẍtẗ" },
	{ 0x0309, "AẢaảÂẨâẩĂẲăẳEẺeẻÊỂêểIỈiỉOỎoỏÔỔôổƠỞơởUỦuủƯỬưửYỶyỷ" },
	{ 0x030a, "AÅaåUŮuůwẘyẙ" },
	{ 0x030b, "OŐoőUŰuűУӲуӳ" },
	{ 0x030c, "CČcčDĎdďEĚeěLĽlľNŇnňRŘrřSŠsšTŤtťZŽzžAǍaǎIǏiǐOǑoǒUǓuǔÜǙüǚGǦgǧ"
	    "KǨkǩƷǮʒǯjǰHȞhȟ" },
	{ 0x030f, "AȀaȁEȄeȅIȈiȉOȌoȍRȐrȑUȔuȕѴѶѵѷ" },
	{ 0x0311, "AȂaȃEȆeȇIȊiȋOȎoȏRȒrȓUȖuȗ" },
	{ 0x031b, "OƠoơUƯuư" },
	{ 0x0323, "BḄbḅDḌdḍHḤhḥKḲkḳLḶlḷMṂmṃNṆnṇRṚrṛSṢsṣTṬtṭVṾvṿWẈwẉZẒzẓAẠaạEẸeẹ"
	    "IỊiịOỌoọƠỢơợUỤuụƯỰưựYỴyỵ" },
	{ 0x0324, "UṲuṳ" },
	{ 0x0325, "AḀaḁ" },
	{ 0x0326, "SȘsșTȚtț" },
	{ 0x0327, "CÇcçGĢgģKĶkķLĻlļNŅnņRŖrŗSŞsşTŢtţEȨeȩDḐdḑHḨhḩ" },
	{ 0x0328, "AĄaąEĘeęIĮiįUŲuųOǪoǫ" },
	{ 0x032d, "DḒdḓEḘeḙLḼlḽNṊnṋTṰtṱUṶuṷ" },
	{ 0x032e, "HḪhḫ" },
	{ 0x0330, "EḚeḛIḬiḭUṴuṵ" },
	{ 0x0331, "BḆbḇDḎdḏKḴkḵLḺlḻNṈnṉRṞrṟTṮtṯZẔzẕhẖ" },
	{ 0x3099, "かがきぎくぐけげこごさざしじすずせぜそぞただちぢつづてでとど"
	    "はばひびふぶへべほぼうゔゝゞカガキギクグケゲコゴサザシジスズ"
	    "セゼソゾタダチヂツヅテデトドハバヒビフブヘベホボウヴワヷヰヸ"
	    "ヱヹヲヺヽヾ" },
	{ 0x309a, "はぱひぴふぷへぺほぽハパヒピフプヘペホポ" },
};
/* clang-format on */

static uint32_t
compose_hangul(uint32_t base, uint32_t part)
{
	if (base >= 0x1100 && base <= 0x1112 && part >= 0x1161 &&
	    part <= 0x1175)
		return HANGUL_FIRST +
		    ((base - 0x1100) * HANGUL_VOWELS + part - 0x1161) *
		    HANGUL_FINALS;
	if (base >= HANGUL_FIRST && base <= HANGUL_LAST &&
	    (base - HANGUL_FIRST) % HANGUL_FINALS == 0 && part >= 0x11a8 &&
	    part <= 0x11c2)
		return base + part - 0x11a7;
	return 0;
}

/* Within one mark's pairs, a letter is never also the result of another. */
static uint32_t
compose_from(const char *pairs, uint32_t base)
{
	size_t before = 0, at;
	struct buf letter = { 0 };
	uint32_t whole = 0;

	utf8_encode(&letter, base);
	at = str_find(str_from(pairs), buf_str(&letter));
	for (size_t i = 0; at != STR_NONE && i < at; i++)
		before += (pairs[i] & 0xc0) != 0x80;
	if (at != STR_NONE && before % 2 == 0)
		utf8_decode(str_from(pairs + at + letter.len), &whole);
	buf_free(&letter);
	return whole;
}

uint32_t
compose(uint32_t base, uint32_t mark)
{
	for (size_t i = 0; i < NITEMS(marks) && mark >= marks[i].mark; i++)
		if (mark == marks[i].mark)
			return compose_from(marks[i].pairs, base);
	return compose_hangul(base, mark);
}
