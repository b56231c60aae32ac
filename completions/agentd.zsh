#compdef agentd agentctl
# Completion of agentd(1) and agentctl(1) for zsh.

local -a sessions settings providers
providers=('provider '{openai,anthropic,openrouter,gemini,deepseek,mistral,groq,azure,ollama,llama.cpp})
local folder='-C[project folder]:folder:_files -/'
local modes='default acceptEdits contained plan dangerouslySkipPermissions'
sessions=(last ${XDG_STATE_HOME:-$HOME/.local/state}/agentd/sessions/*(N/om:t))
settings=(
	'-f[configuration file]:file:_files'
	"-m[permission mode]:mode:($modes)"
	'*-o[one more line of configuration]:statement:compadd -a providers'
)

if [[ $service == agentd ]]; then
	_arguments -s $settings $folder \
		'(-r)-c[continue the latest session]' \
		'*-i[attach an image]:image:_files' \
		'-j[print log records in place of the answer]' \
		'-n[check the configuration]' \
		'-p[do one task and exit]:prompt:' \
		"(-c)-r[resume a session]:session:($sessions)" \
		'-v[show reasoning; with -n, the whole configuration]' \
		'--help[list the flags]' '--version[print the version]' \
		'--replay[run a log again]:log:_files' \
		"--mode[permission mode]:mode:($modes)" \
		'--model[model]:name:' '--url[model endpoint]:url:' \
		'--engine[sandbox engine]:engine:(auto podman docker bwrap)' \
		'--image[sandbox image]:image:(host)' \
		'--network[network for commands]:network:(proxy none bridge)' \
		'--tools[offer only these tools]:tools:' \
		'--approve-plan[ask before the first action of a turn]' \
		'--tool-timeout[time for one tool]:seconds:' \
		'--llm-timeout[silence from the model]:seconds:' \
		'--max-turns[replies for each message]:count:' \
		'--max-tool-calls[calls in a session]:count:' \
		'--max-context-tokens[context budget]:tokens:' \
		'--max-cost-usd[cost of a session]:dollars:' \
		'::task:'
elif (( CURRENT == 2 )); then
	_values command setup list show verify abort prune diff undo redo apply discard \
		rules home mcp check selftest
else
	shift words
	(( CURRENT-- ))
	case $words[1] in
	check|selftest) _arguments $settings ;;
	setup) _arguments $settings[1] ;;
	list) _arguments $folder '-s[only sessions with this text]:text:' ;;
	diff|undo) _arguments $folder ":session:($sessions)" '::turn:(all)' ;;
	redo) _arguments $folder ":session:($sessions)" ;;
	apply) _arguments $folder $settings[1] $settings[3] ":session:($sessions)" '*:path:_files' ;;
	discard) _arguments $folder ":session:($sessions)" '*:path:_files' ;;
	verify) _arguments ":session:($sessions)" '::hash:' ;;
	show) _arguments '-v[show more]' ":session:($sessions)" ;;
	abort) _arguments ":session:($sessions)" ;;
	rules) _arguments '1:action:(remove)' '2:number:(all)' ;;
	home) _arguments '1:action:(clear)' ;;
	mcp) _arguments $settings[1] $settings[3] '1:action:(list show trust import)' '2:name or file:_files' ;;
	prune) _arguments ':days:' ;;
	esac
fi
