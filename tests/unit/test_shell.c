/* The shell analysis.  No line here is ever run.  The labels are
 * model-labelled. */
#include "parse-proc/shell/shell.h"
#include "tests/unit/unit.h"

/* A list of lines, and a check of each. */
#define LINES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define PROJECT "/home/me/src/app"

static struct shell_line
analyse(const char *text)
{
	struct shell_line line;

	shell_analyse(&line, str_from(text), PROJECT, NULL, "/home/me");
	return line;
}

static unsigned
classes_of(const char *text)
{
	struct shell_line line = analyse(text);
	unsigned classes = 0;

	for (size_t i = 0; i < line.count; i++)
		classes |= line.commands[i]->classes;
	shell_free(&line);
	return classes;
}

static void
expect_class(enum named_class named, const char *const *lines)
{
	for (; *lines != NULL; lines++)
		if ((classes_of(*lines) & NAMED_BIT(named)) == 0)
			fail_msg("not %s: %s", named_class_name(named), *lines);
}

static void
expect_no_class(const char *const *lines)
{
	for (; *lines != NULL; lines++)
		if ((classes_of(*lines) & ~NAMED_BIT(NAMED_NETWORK_CLIENTS)) !=
		    0)
			fail_msg("classes %#x: %s", classes_of(*lines), *lines);
}

/* Whether this one permit would let the whole line run. */
static bool
permitted(const char *pattern, const char *text)
{
	struct shell_line line = analyse(text);
	bool all = line.unanalysed == NULL;

	for (size_t i = 0; i < line.count; i++)
		all &= line.commands[i]->transparent ||
		    shell_surely_matches(line.commands[i], str_from(pattern));
	shell_free(&line);
	return all;
}

static void
expect_permit(bool want, const char *pattern, const char *const *lines)
{
	for (; *lines != NULL; lines++)
		if (permitted(pattern, *lines) != want)
			fail_msg("\"%s\" %s: %s", pattern,
			    want ? "misses" : "permits", *lines);
}

static void
expect_deny(bool want, const char *pattern, const char *const *lines)
{
	for (; *lines != NULL; lines++) {
		struct shell_line line = analyse(*lines);
		bool any = false;

		for (size_t i = 0; i < line.count; i++)
			any |=
			    shell_matches(line.commands[i], str_from(pattern));
		shell_free(&line);
		if (any != want)
			fail_msg("\"%s\" %s: %s", pattern,
			    want ? "misses" : "denies", *lines);
	}
}

static void
expect_split(const char *text, const char *want)
{
	struct shell_line line = analyse(text);
	struct buf got = { 0 };

	for (size_t i = 0; i < line.count; i++)
		buf_printf(&got, "[%.*s]", STR_ARG(line.commands[i]->text));
	assert_string_equal(buf_text(&got), want);
	assert_null(line.unanalysed);
	buf_free(&got);
	shell_free(&line);
}

/* clang-format off */
static void
test_splitting(UNUSED void **state)
{
	expect_split("", "");
	expect_split("a 1; b && c | d & e # f", "[a 1][b][c][d][e]");
	expect_split("echo \"a b\" '' c\\;d \"it's\"", "[echo 'a b' '' c';'d 'it'\\''s']");
	expect_split("echo $'\\x41\\102\\u00e9\\t\\q\\0gone'", "[echo 'ABé\t\\q']");
	expect_split("echo \"$x\" $y *.c '*'", "[echo \"$x\" $y *.c '*']");
	expect_split("a $(b `c`) <(d)", "[c][b `c`][d][a $(b `c`) <(d)]");
	expect_split("cp f{,.{a,b}} {} {x}", "[cp f f.a f.b {} {x}]");
	expect_split("X=1 a >o 2>&1 2>/dev/null >>p <i", "[X=1 a > o >> p]");
	expect_split("env X=1 nice -n 3 a b", "[env X=1 nice -n 3 a b][X=1 nice -n 3 a b][X=1 a b]");
	expect_split("ls | xargs -n 1 wc", "[ls][xargs -n 1 wc][wc $@]");
	expect_split("{ a; } > o", "[a][> o]");
	expect_split("[[ a < b ]] && ((1 > 2))", "");
	expect_split("echo $((a); b)", "[a][b][echo $((a); b)]");
	expect_split("x=$(cat <<E\nit's\nE)", "[cat][x=$(cat <<E\nit's\nE)]");
}

static void
test_found_through_the_grammar(UNUSED void **state)
{
	expect_class(NAMED_PRIVILEGE, LINES(
	    "sudo id", "su", "pkexec id", "/usr/bin/doas id", "\"$D\"/sudo id", "a\nsudo id",
	    "s'u'\"do\" id", "\\sudo id", "su\\\ndo id", "$'\\x73udo' id", "$'\\163u\\u0064o'",
	    "{sudo,id}", "/usr/bin/sud? id", "/bin/[s]u", "X=1 >f sudo id", "2>&1 sudo id",
	    "a || sudo id", "a |& sudo id", "a & sudo id", "! sudo id", "!(sudo id)",
	    "time sudo id", "time -p { sudo id; }", "(sudo id)", "((a); sudo id)",
	    "echo `sudo id`", "echo \"$(sudo id)\"", "echo \"$\\\n(sudo id)\"",
	    "echo `echo \\`sudo id\\``", "echo ${x:-$(sudo id)}", "echo \"${x:-'$(sudo id)'}\"",
	    "echo $((1 + $(sudo id)))", "echo $(( '$(sudo id)' ))", "echo $[`sudo id`]",
	    "echo ${a[$(sudo id)]}", "echo ${ sudo id; }", "cat <(sudo id)", "a > >(sudo id)",
	    "a > $(sudo id)", "a <<< $(sudo id)", "x=$(sudo id)", "x=(a $(sudo id))",
	    "a[$(sudo id)]=1", "cat <<E\n'$(sudo id)'\nE", "cat <<'E'\nx\nE\nsudo id",
	    "cat <<-E\n\tx\n\tE\nsudo id", "cat <<E\nE\\\n\nsudo id", "echo $((1<<2))\nsudo id",
	    "a[1<<2]=3\nsudo id", "if sudo id; then a; fi", "if a; then b; else sudo id; fi",
	    "until a; do sudo id; done", "for x in $(sudo id); do a; done",
	    "for ((;;)) { sudo id; }", "select x in a; do sudo id; done",
	    "case x in a|b) c;; *) sudo id;; esac", "case x in $(sudo id)) ;; esac",
	    "echo $(case x in x) sudo id;; esac)", "[[ $(sudo id) ]]", "[[ x =~ ($(sudo id)) ]]",
	    "f() { sudo id; }", "function f { sudo id; }", "coproc sudo id",
	    "coproc n { sudo id; }", "echo a#b; sudo id", "# a \\\nsudo id", "ls @(a|$(sudo id))",
	    "(( $'`sudo id`' ))", "(( ${y:-'$(sudo id)'} ))", "echo \"${0#<(sudo id)}\"",
	    "cat <<-E\n\t\\\n\tE\nsudo id", "sudo id\n'", "fi; sudo id", ") sudo id"));
}

static void
test_found_through_wrappers(UNUSED void **state)
{
	expect_class(NAMED_PRIVILEGE, LINES(
	    "env -i -u A B=1 sudo id", "env - sudo id", "env -S 'A=1 sudo id'",
	    "env --chdir /tmp -- sudo id", "command -p sudo id", "exec -a x sudo id",
	    "builtin eval sudo id", "nice -5 sudo id", "nice --adj 5 sudo id",
	    "timeout -k 1 --signal=KILL 5s sudo id", "/usr/bin/time -o f sudo id",
	    "time -v sudo id", "stdbuf -oL -e 0 setsid -f nohup sudo id", "ionice -c 3 sudo id",
	    "taskset -c 0 sudo id", "chrt -f 1 sudo id", "flock -w 1 f sudo id",
	    "flock f -c 'sudo id'", "script -qc 'sudo id' /dev/null", "watch -n 1 'a; sudo id'",
	    "xargs -0 -n1 -P 4 sudo", "xargs -I {} sudo ls {}", "xargs -i sudo ls {}",
	    "parallel -j 2 sudo ls ::: a b", "find . -exec a {} \\; -execdir sudo b {} +",
	    "busybox su", "strace -o f sudo id", "chroot / sudo id", "uv run sudo id",
	    "bash -lc 'sudo id'", "bash -e -o pipefail +x -c 'a; sudo id'", "sh -c -- 'sudo id'",
	    "sh -c \"sh -c 'sudo id'\"", "sh -c \"sudo $x\"", "$SHELL -c 'sudo id'",
	    "eval 'sudo' id", "trap 'sudo id' EXIT", "sh <<E\nsudo id\nE", "sh -s a <<< 'sudo id'",
	    "{ sh; } <<< 'sudo id'", "cat <<E | sh\nsudo id\nE", "echo sudo id | bash",
	    "printf 'a\\nsudo id\\n' | sh", ". <(echo sudo id)", ". /dev/stdin <<< 'sudo id'",
	    "git rebase -x 'sudo id' main", "git bisect run sudo id",
	    "git submodule foreach --recursive 'sudo id'", "git -c alias.x='!sudo id' x",
	    "x=sudo; $x id", "export x='sudo id'; ${x}", "a=su b=do; \"$a$b\" id",
	    "$(which sudo) id", "`echo sudo` id", "x='sudo id'; eval \"$x\""));
}

static void
test_data_triggers_nothing(UNUSED void **state)
{
	expect_no_class(LINES(
	    "echo sudo rm -rf /", "echo '$(sudo id)' \"\\$(sudo id)\" \\`sudo id\\`",
	    "echo ${x:-'$(sudo id)'}", "a # ; sudo id", "git commit -m 'git push --force; sudo'",
	    "cat <<'E'\n$(sudo id)\nE", "cat <<\\E\n`sudo id`\nE", "cat > i.sh <<E\nsudo id\nE",
	    "cat <<E\n E\nsudo id\nE", "python3 <<E\nsudo = 1\nE", "sh i.sh <<E\nsudo id\nE",
	    "command -v sudo", "which sudo docker", "man sudo", "sudo=1", "x=(sudo id)", "a > sudo",
	    "for x in sudo su; do echo $x; done", "case $x in sudo) a;; docker|su) b;; esac",
	    "[[ $x == sudo || reboot ]]", "sudo() { a; }", "find . -name sudo -o -name docker",
	    "xargs -I sudo ls sudo", "env -u sudo ls", "timeout 5 echo sudo", "sh -c 'echo $0' sudo",
	    "bash -n -c 'x'", "ssh host sudo reboot", "make docker", "./service a start", "./init 0",
	    "pseudo x", "docker-lint", "trap - EXIT", "x=sudo; echo $x", "npm run docker"));
}

static void
test_system_classes(UNUSED void **state)
{
	expect_class(NAMED_CONTAINERS, LINES("podman ps", "docker-compose up", "nerdctl run x"));
	expect_class(NAMED_SYSTEM, LINES("shutdown -h now", "/sbin/reboot", "init 0",
	    "service ssh stop", "echo x | crontab -", "systemctl --user start x"));
	expect_class(NAMED_DISK, LINES("mkfs -t ext4 x", "mkfs.vfat x", "cat x > /dev/nvme0n1",
	    "dd of=/dev//./sdb1", "cp x /dev/vda", "a | tee /dev/mapper/x", "shred -n 1 /dev/sd?",
	    "wipefs -a /dev/sda", "cd /dev; a >sda", "{ a; } >& /dev/sda"));
	expect_class(NAMED_ETC, LINES("a >> /etc/hosts", "a &>/tmp/../etc/x", "a | tee -a /etc/x",
	    "cp a b /etc/", "cp -t /etc a", "mv /etc/x y", "sed -i.bak s/a/b/ /etc/x",
	    "sed -e s/a/b/ --in-place /etc/x", "install -m 644 a /etc/x", "ln -sf a /etc/x",
	    "rm /etc/x", "chown me /etc/x", "curl -so /etc/x u", "tar -xf a -C /etc",
	    "cd /etc && touch x", "a > \"/etc/$x\"", "a > ../../../../etc/x"));
	expect_class(NAMED_NETWORK_CLIENTS, LINES("curl x", "ssh h", "git -C a push", "nc h 1",
	    "rsync a h:b", "cat </dev/tcp/h/80", "openssl s_client -connect h:1"));
	expect_no_class(LINES("cat /etc/hosts", "cp /etc/hosts .", "cp -t . /etc/a /etc/b",
	    "a > etc/x", "a > /etcetera", "sed -n p /etc/x", "sed -i /etc/d f", "ln -s /etc/x",
	    "dd if=/dev/sda of=x", "dd of=/dev/null", "a >/dev/stderr 2>/dev/shm/x",
	    "fdisk -l /dev/sda", "tar -cf a -C /etc .", "touch -r /etc/x y", "a < /etc/x"));
	assert_int_equal(classes_of("git status; rsync a b; openssl rand 1"), 0);
}

static void
test_fork_bombs(UNUSED void **state)
{
	expect_class(NAMED_FORK_BOMB, LINES(":(){ :|:& };:", "b() { b | b & }; b",
	    "function f { f & f; }; f", "f()(f|f)", "f(){ while :; do f & done; }", "$0 | $0 &",
	    "perl -e 'fork while fork'", "bash -c '.(){ .|.& };.'"));
	expect_no_class(LINES("f() { a | b & }; f | f &", "f() { f; }",
	    "w() { ls $1 | while read d; do w $d & done; }",
	    "w() { ls | while read d; do (cd $d; w); done; }"));
}

static void
test_removal(UNUSED void **state)
{
	expect_class(NAMED_REMOVE_ROOT, LINES("rm -rf /", "rm / -R", "rm --recursive --force /*",
	    "rm --rec -- //", "rm -rf /tmp/..", "rm -rf a /.", "rm -rf ~/", "rm -rf ~/*", "rm -r ~me",
	    "rm -rf $HOME", "rm -rf \"${HOME}/\"", "rm -rf ${HOME:?}/*", "rm -rf /home/me",
	    "rm -rf ~/src", "rm -r ../", "rm -r ../..", "rm -r ../*", "rm -r a/../..", "rm -r /usr",
	    "rm -rf {a,/}", "cd / && rm -rf *", "cd; rm -rf .", "d=/; rm -rf $d", "find / -delete",
	    "find ~ -type f -exec rm {} +", "busybox rm -rf /"));
	expect_class(NAMED_REMOVE_ALL, LINES("rm -rf .", "rm -r ./", "rm -rf ./*", "rm -rf .*",
	    "rm -rf */", "rm -rf -- * .[!.]*", "rm -rf \"$PWD\"", "rm -rf $(pwd)/*", "rm -r a/..",
	    "rm -rf /home/me/src/app", "rm -rf ../app", "cd build && rm -rf *", "find -delete",
	    "find . -mindepth 1 -delete"));
	expect_no_class(LINES("rm -rf build/*", "rm -rf *.o", "rm -f *", "rm -rf '*'", "rm -rf '~'",
	    "rm -rf '$HOME'", "rm -rf ~/.cache", "rm -rf /tmp/x", "rm -rf \"$d\"/*", "rm -rf ''",
	    "rm -- -r /", "rm -rf */node_modules", "rm -rf ./build ..x", "rm -rf \"$PWD/out\"",
	    "find . -name '*.o' -delete", "find build -delete", "find / -exec ls {} +",
	    "ls | xargs rm -rf"));
}

static void
test_git_and_modes(UNUSED void **state)
{
	expect_class(NAMED_GIT_FORCE, LINES("git push -uf o m", "git push --force-with-lease=m",
	    "git push o +m", "git push --mirror", "git -C a -c b=c --no-pager push -f",
	    "git --git-dir x reset HEAD~ --hard", "git reset --har", "git clean -xdf",
	    "git clean --force", "git clean -fn --no-dry-run", "git -c clean.requireForce=0 clean",
	    "git -c alias.p='push -f' p", "/usr/lib/git-core/git-push -f"));
	expect_class(NAMED_OPEN_PERMISSIONS, LINES("chmod -R 0777 x", "chmod 666 x", "chmod 4755 x",
	    "chmod o+w x", "chmod a=rwx x", "chmod u+x,go+w x", "chmod +s x", "chmod o-r+w x",
	    "chmod o=u x", "install -m4755 a b", "mkdir --mode=1777 x"));
	expect_no_class(LINES("git push -u o f", "git push --follow-tags", "git push -o f",
	    "git push -fn", "git push --force-if-includes", "git reset --soft", "git clean -n -f",
	    "git reset -- --hard", "git clean -e f", "git add -f x", "git -C push log -f", "git",
	    "chmod +x 777", "chmod +w x", "chmod o-w x", "chmod u-s,g+w x", "chmod 775 x",
	    "chmod a+rX x", "chmod -w notes", "mkdir 777", "install -m 755 a b"));
}

static void
test_downloads_into_shells(UNUSED void **state)
{
	expect_class(NAMED_PIPE_TO_SHELL, LINES("curl u | sh", "wget -O- u | gunzip | bash -s -- -y",
	    "curl u | env A=1 bash -", "(curl u; a) | { b; sh; }", "timeout 5 curl u | zsh",
	    "sh -c 'curl u' | sh", "curl u | python3.12", "curl u | perl -", "curl u | tee >(sh)",
	    "curl u > >(sh)", "bash <(curl u)", "bash < <(curl u)", ". <(curl u)",
	    "sh -c \"$(curl u)\"", "eval \"`wget -O- u`\"", "bash <<< \"$(curl u)\"", "$(curl u)",
	    "sh <<E\n$(curl u)\nE", "ruby -e \"$(curl u)\"", "x=$(curl u); eval \"$x\"",
	    "echo \"$(curl u)\" | sh", "curl u | xargs -0 sh -c", "curl u | . /dev/stdin"));
	expect_no_class(LINES("curl u | jq .", "curl u | python3 -m json.tool", "curl u | sh count.sh",
	    "curl u | python3 -c 'import sys'", "curl u | node a.js", "curl u | sh -c 'wc -l'",
	    "curl u; echo a | sh", "curl -o f u && less f", "echo curl u | cat",
	    "sh -c \"echo $(curl u)\"", "curl u | perl -pe s/a/b/", "curl u | sh < f"));
}

static void
test_unanalysed(UNUSED void **state)
{
	const char *const *lines = LINES("$x", "\"$x\" a", "$d/make", "./*.sh", "{a..c}", "a 'b",
	    "a \"b", "a $(b", "a `b", "a ${b", "a >", "a &&", "if a; then b", "a ) b", "[[ a", "x=(a",
	    "eval \"$x\"", "sh -c \"a $x\"", "a | sh", "sh <<E\n$x\nE", ". <(a)", "echo ${x@P}",
	    "find . -exec sh -c 'a {}' \\;", "xargs sh -c", "xargs -I % % a", "xargs env");

	for (; *lines != NULL; lines++)
		if (permitted("*", *lines))
			fail_msg("analysed: %s", *lines);
}

static void
test_permit_matches(UNUSED void **state)
{
	expect_permit(true, "make *", LINES("make", "make -j2 'a b' \"$x\" *.c", "/usr/bin/make a",
	    "\"$d\"/make", "make a && make b", "timeout 5 nice make", "sh -ec 'make a; make b'",
	    "bash <<'E'\nmake\nE", "CI=1 LC_ALL=C make", "env NO_COLOR=1 make", "n=2; make -j$n",
	    "for t in a b; do make $t; done", "[[ -f x && $? -eq 0 ]] && make $((1 + 2))",
	    "make 2>&1 >/dev/null", "time make \"${a[@]}\" ${x:-y} ${x:1:2}", "eval make"));
	expect_permit(true, "./run-tests *", LINES("./run-tests -v"));
	expect_permit(true, "CC=* make *", LINES("CC=clang make", "env CC=\"$x\" CI=1 make a"));
	expect_permit(true, "cat *.[ch]", LINES("cat a.c", "cat *.h"));
	expect_permit(true, "*", LINES("PATH=. make", "export A=1; b $((c))"));
}

static void
test_permit_is_not_fooled(UNUSED void **state)
{
	expect_permit(false, "make *", LINES("maker", "make; a", "make $(a)", "make <(a)", "'make x'",
	    "PATH=. make", "LD_PRELOAD=x make", "env PATH=. make", "PATH=. nice make",
	    "PATH=.; make", "PATH+=:.; make", "https_proxy=x make", "BASH_ENV=x bash -c make",
	    "for PATH in .; do make; done", "make ${PATH:=.}", "((PATH=1)); make", "make {PATH}>&1",
	    "x='a[$(b)]'; make $((x))", "make ${a[x]}", "make ${!x}", "make ${y:x}", "a[x]=1; make",
	    "[[ x -eq 1 ]] && make", "[[ -v $x ]] && make", "./timeout 5 make", "env -C / make",
	    "timeout $x make", "time -o f make", "bash -ic make", "sh -c make > f", "{ make; } > f",
	    "sudo make", "make() { a; }; make", "sh -c '[[ a || b ]]; make'", "zsh -c make",
	    "strace make", "coproc PATH { make; }", "> f", "< /dev/tcp/h/1"));
	expect_permit(false, "git status *", LINES("git $x", "git 'status x'", "git statu?",
	    "git -c core.pager=x status"));
	expect_permit(false, "rm ?", LINES("rm *", "rm ?"));
	expect_permit(false, "echo $x", LINES("echo $x"));
	expect_permit(false, "./run-tests *", LINES("run-tests", "/tmp/run-tests"));
	expect_permit(false, "CC=* make *", LINES("make", "CC=a PATH=. make", "CC=a b make"));
	expect_permit(false, "printf *", LINES("printf -v PATH .; printf a", "printf $x a"));
	expect_permit(false, "read *", LINES("read 'a[$(b)]'", "read -ra PATH"));
	expect_permit(false, "declare *", LINES("declare -n x=PATH", "declare PATH=."));
	expect_permit(false, "test *", LINES("test -v 'a[$(b)]'"));
	expect_permit(false, "find *", LINES("find . -exec a \\;", "find . $x"));
}

static void
test_deny_matches(UNUSED void **state)
{
	expect_deny(true, "git push *", LINES("git push", "A=1 /bin/git 'push' $x",
	    "git -C a --no-pager push", "xargs git push", "sh -c 'git push'", "c=push; git $c"));
	expect_deny(false, "git push *", LINES("git pushd", "echo git push", "git log push"));
	expect_deny(true, "timeout *", LINES("timeout 5 make"));
	expect_deny(true, "LD_PRELOAD=* *", LINES("env A=1 LD_PRELOAD=x make"));
	expect_deny(false, "LD_PRELOAD=* *", LINES("make"));
}
/* clang-format on */

static void
test_project_under_etc(UNUSED void **state)
{
	struct shell_line line;

	shell_analyse(&line, STR("a > x; a > ../x"), "/etc/nginx", NULL, NULL);
	assert_false(shell_in_class(line.commands[0], NAMED_ETC));
	assert_true(shell_in_class(line.commands[1], NAMED_ETC));
	shell_free(&line);
}

/* Each would take exponential time, or all of the stack, if it were let. */
static void
test_limits(UNUSED void **state)
{
	const char *const *pieces =
	    LINES("(", "$(", "$((", "${a:-", "\"$(", "{ ", "x=(", "a[", "f() ",
		"if ", "coproc ", "eval ", "env ", "{a,b}", "eval $(", "<(",
		"$[", "cat <<E\n$(", "find -exec ", "a=$a$a;$a;");

	for (; *pieces != NULL; pieces++) {
		struct buf text = { 0 };
		struct shell_line line;

		while (text.len < 64 * KIB)
			buf_add_text(&text, *pieces);
		line = analyse(buf_text(&text));
		if (line.unanalysed == NULL)
			fail_msg("analysed: %s...", *pieces);
		assert_true(line.count <= LINE_COMMANDS_MAX);
		shell_free(&line);
		buf_free(&text);
	}
}

static void
test_long_scripts_are_within_limits(UNUSED void **state)
{
	const char *const *pieces =
	    LINES("cc -c \"$f\" -o a.o && echo ok | tee -a log\n", "a ", "a;",
		"if [ -f x ]; then y=$(b c); fi\n");

	for (; *pieces != NULL; pieces++) {
		struct buf text = { 0 };

		while (text.len < 64 * KIB - 64)
			buf_add_text(&text, *pieces);
		assert_true(permitted("*", buf_text(&text)));
		buf_add_text(&text, "\nsudo id");
		assert_true(
		    classes_of(buf_text(&text)) & NAMED_BIT(NAMED_PRIVILEGE));
		buf_free(&text);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_splitting),
		cmocka_unit_test(test_found_through_the_grammar),
		cmocka_unit_test(test_found_through_wrappers),
		cmocka_unit_test(test_data_triggers_nothing),
		cmocka_unit_test(test_system_classes),
		cmocka_unit_test(test_fork_bombs),
		cmocka_unit_test(test_removal),
		cmocka_unit_test(test_git_and_modes),
		cmocka_unit_test(test_downloads_into_shells),
		cmocka_unit_test(test_unanalysed),
		cmocka_unit_test(test_permit_matches),
		cmocka_unit_test(test_permit_is_not_fooled),
		cmocka_unit_test(test_deny_matches),
		cmocka_unit_test(test_project_under_etc),
		cmocka_unit_test(test_limits),
		cmocka_unit_test(test_long_scripts_are_within_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
