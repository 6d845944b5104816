package agent

// Who fetches a link when it is pasted into a message. Some of these apps also
// have a browser built in, whose header must not match: "LinkedInBot" is the
// preview, and "LinkedInApp" a person.
var (
	previewWords = []string{
		"preview", "unfurl", "embedly", "iframely", "opengraph",
		"facebookexternalhit", "facebot", "twitterbot", "linkedinbot", "pinterestbot", "redditbot",
		"slackbot", "slack-imgproxy", "discordbot", "telegrambot", "kakaotalk-scrap", "line-poker",
		"mastodon/", "pleroma", "akkoma", "misskey", "summalybot", "cardyb", "vkshare",
		"mattermost-bot", "zulipurl", "rocket.chat/", "viberbot", "google-pagerenderer", "/web/snippet",
	}
	// Signal signs its previews as WhatsApp.
	previewPrefixes = []string{"whatsapp", "synapse"}
)

var (
	botWords = []string{
		// What a program says it does.
		"bot", "crawl", "spider", "scrap", "fetch", "scan", "check", "monitor", "uptime", "probe",
		"index", "archiv", "validat", "verif", "analy", "audit", "inspect", "synthetic", "feed", "rss",
		"agent", "proxy", "survey", "research", "test",
		// Where to complain about it. A browser gives no address.
		"http:", "https:", "www.", "@", ".com", ".org", ".io",
		// Browsers that a program drives.
		"headless", "phantomjs", "selenium", "puppeteer", "playwright", "lighthouse", "pagespeed", "render",
		// Google's fetchers, and libraries that name the system they run on.
		"google-", "-google", "googleother", "python", "java/", "httpclient", "http-client", "powershell",
	}
	// Words of real phones and browsers that hold one of botWords.
	innocentWords = []string{"cubot", "android@", "ios@"}

	// Tools whose header may go on to name a system.
	scriptPrefixes = []string{"curl", "wget", "php", "ruby", "node", "libwww", "okhttp"}

	compatibleBrowsers = []string{"msie", "konqueror"}

	// Text browsers, and the platforms that have no rule below. A header that
	// names none of these, and no known browser or system, is a program's.
	rareClients = []string{
		"lynx", "links (", "elinks", "w3m", "dillo", "netsurf", "mosaic",
		"midp", "symbian", "blackberry", "amiga", "haiku", "beos", "os/2", "sunos", "x11",
		"playstation", "nintendo", "cfnetwork",
	}
)

// A browser names those that it descends from as well, so the descendants come first.
var browserRules = []rule[Browser]{
	{instagram, []string{"instagram"}},
	{facebook, []string{"fbav/", "fban/"}},
	{tikTok, []string{"musical_ly", "bytelocale"}},
	{weChat, []string{"micromessenger"}},
	{googleApp, []string{" gsa/"}},
	{edge, []string{"edg/", "edge/", "edga/", "edgios/"}},
	{opera, []string{"opr/", "opera", "opt/", "opx/", "opios/"}},
	{samsung, []string{"samsungbrowser"}},
	{yandex, []string{"yabrowser"}},
	{vivaldi, []string{"vivaldi"}},
	{duckDuckGo, []string{"duckduckgo/", "ddg/"}},
	{ucBrowser, []string{"ucbrowser", "ucweb"}},
	{firefox, []string{"firefox/", "fxios/"}},
	{chrome, []string{"chrome/", "crios/", "chromium/"}},
	{explorer, []string{"msie ", "trident/"}},
	{safari, []string{"safari/"}},
}

// Likewise Android names Linux, and iOS is "like Mac OS X".
var systemRules = []rule[System]{
	{windows, []string{"windows", "win32", "win98"}},
	{android, []string{"android"}},
	{iOS, []string{"iphone", "ipad", "ipod"}},
	{chromeOS, []string{" cros "}},
	{macOS, []string{"macintosh", "mac os", "mac_powerpc"}},
	{bsd, []string{"bsd"}},
	{linux, []string{"linux"}},
}

var (
	tabletWords  = []string{"ipad", "tablet", "kindle"}
	mobileWords  = []string{"mobi", "phone", "midp", "symbian", "blackberry", "opera mini"}
	otherDevices = []string{"smart-tv", "smarttv", "android tv", "crkey", "xbox", "playstation", "nintendo"}
)
