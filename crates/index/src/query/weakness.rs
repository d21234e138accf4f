//! Classes of weakness, with words that are typical of each class's fixes but often absent from advisories.

/// Words that mark a fix of any class.
pub const SECURITY_WORDS: &str = "security vulnerability vuln cve ghsa exploit attacker malicious advisory disclosure huntr hackerone unsafe insecure dos harden";

pub struct Weakness {
    pub name: &'static str,
    cwes: &'static [u32],
    /// Comma-separated phrases that indicate this class in an advisory's prose.
    cues: &'static str,
    /// Words that are typical of a fix's commit message.
    pub message: &'static str,
    /// Words that are typical of the lines that a fix adds.
    pub code: &'static str,
}

impl std::fmt::Debug for Weakness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

const MAX_CLASSES: usize = 3;

/// Returns the classes that match the CWE numbers, followed by those that match the prose.
pub fn of(cwes: &[u32], prose: &str) -> Vec<&'static Weakness> {
    let prose = prose.to_lowercase().replace(['-', '\n'], " ");
    let place = |weakness: &Weakness| {
        let numbered = weakness.cwes.iter().any(|cwe| cwes.contains(cwe)).then_some(0);
        // `contains` uses vector instructions and `find` does not, and most cues are absent.
        let present = weakness.cues.split(',').filter(|cue| prose.contains(cue));
        numbered.or_else(|| present.filter_map(|cue| prose.find(cue)).min().map(|at| at + 1))
    };
    let mut found: Vec<_> = CLASSES.iter().filter_map(|weakness| Some((place(weakness)?, weakness))).collect();
    found.sort_by_key(|(place, _)| *place);
    found.into_iter().take(MAX_CLASSES).map(|(_, weakness)| weakness).collect()
}

macro_rules! classes {
    ($($name:literal $cwes:tt $cues:literal => $message:literal $code:literal;)+) => {
        &[$(Weakness { name: $name, cwes: &$cwes, cues: $cues, message: $message, code: $code }),+]
    };
}

const CLASSES: &[Weakness] = classes! {
    "cross-site scripting" [79, 80, 83, 87, 116] "xss,cross site scripting,html injection,web script"
        => "xss escape sanitize html encode purify svg script injection unsafe"
           "escape htmlspecialchars htmlentities sanitize purify dompurify strip_tags encode esc html_escape textContent csp javascript xss alert onerror";
    "SQL injection" [89, 564, 943] "sql injection,sqli,sql command"
        => "sql injection sqli escape quote sanitize prepared cast"
           "escape quote intval int prepare bind sanitize in_array preg_match pattern";
    "path traversal" [22, 23, 24, 29, 35, 36, 59, 61, 73, 98] "traversal,../,dot dot,zip slip,symlink,symbolic link,file inclusion,arbitrary file"
        => "traversal path symlink directory escape outside normalize filename lfi"
           "dotdot realpath normalize basename canonical abspath resolve startsWith HasPrefix clean nofollow lstat symlink separator within expand_path";
    "request forgery" [352, 1275] "csrf,xsrf,cross site request forgery"
        => "csrf xsrf token forgery post samesite origin"
           "csrf xsrf token nonce post samesite origin referer require_http_methods";
    "server-side request forgery" [918] "ssrf,server side request"
        => "ssrf private local internal url redirect host"
           "loopback localhost private ip hostname resolve scheme blocked allowlist 127";
    "open redirect" [601] "open redirect,unvalidated redirect"
        => "redirect next url referer safe"
           "redirect urlparse netloc host scheme safe next startsWith";
    "command injection" [77, 78, 88, 94, 95, 917, 1336] "command injection,code injection,shell,argument injection,ognl,template injection,code execution,command execution"
        => "injection shell command escape quote rce eval exec sandbox"
           "escapeshellarg shellescape shlex quote escape exec eval excluded allowlist whitelist sanitize";
    "memory bounds" [119, 120, 121, 122, 125, 126, 129, 131, 787, 788, 805, 823] "buffer overflow,out of bound,over read,overread,heap based,stack based,memory corruption,oob,underflow,heap overflow"
        => "overflow bounds oob overrun overread heap buffer size length check asan fuzz invalid corrupt"
           "size len length sizeof max min end remaining bounds invalid corrupt";
    "arithmetic" [190, 191, 369, 680, 681, 682, 189] "integer overflow,integer underflow,divide by zero,division by zero,signedness,floating point exception,wraparound"
        => "overflow integer zero division divide wrap signed ubsan negative"
           "overflow INT_MAX SIZE_MAX UINT_MAX max size_t int64 uint64 checked zero";
    "memory lifetime" [415, 416, 401, 404, 772, 590, 457, 908] "use after free,double free,memory leak,uninitialized,uninitialised,dangling"
        => "free leak uaf double dangling uninitialized cleanup release"
           "free null destroy relinquish delete memset calloc release cleanup";
    "crash" [476, 617, 248, 754, 755] "null pointer,null deref,nil pointer,segmentation,segfault,panic,assertion,segv"
        => "null nil crash panic segfault dereference assert check"
           "null nil nullptr error invalid len";
    "exhaustion" [400, 770, 674, 835, 834, 789, 407, 409, 405, 776, 606] "exhaust,infinite loop,endless,recursion,unbounded,resource consumption,memory consumption,cpu consumption,quadratic,excessive,decompression bomb,without limit"
        => "limit dos infinite loop recursion depth max exhaustion bound quadratic hang large"
           "limit max depth exceeded too large many maximum budget";
    "regular expression backtracking" [1333, 185] "redos,regular expression,backtracking,regex"
        => "redos regex regexp backtracking catastrophic quadratic pattern"
           "regex regexp re pattern match repeat timeout";
    "access control" [284, 285, 862, 863, 639, 269, 264, 266, 276, 732, 425, 1220, 648] "access control,authoriz,privilege,permission,idor,other user,another user,insecure direct"
        => "permission access authorization acl owner role admin privilege restrict check idor"
           "permission forbidden unauthorized 403 401 role admin owner access authorize denied allowed user_id can";
    "authentication" [287, 290, 294, 306, 307, 384, 521, 613, 620, 640, 288, 304, 798] "authentication,session fixation,session expir,brute force,password,rate limit,login"
        => "authentication login session password token logout rate limit expire bypass"
           "password session token authenticate login invalidate regenerate expire ratelimit verify";
    "disclosure" [200, 201, 209, 212, 359, 497, 522, 532, 538, 668, 203, 204] "information disclosure,information exposure,sensitive information,information leak,leak,enumerat,expose"
        => "leak hide redact mask expose sensitive strip disclosure secret enumeration"
           "redact mask secret password sensitive unset strip omit authorization cookie";
    "timing" [208, 385] "timing,constant time,side channel"
        => "timing constant compare"
           "compare_digest secure_compare hash_equals ConstantTimeCompare timingSafeEqual isEqual subtle";
    "deserialization" [502, 470] "deserializ,unserializ,gadget,pickle"
        => "deserialization unserialize gadget block serialization pickle yaml"
           "safe_load unserialize allowed_classes blacklist whitelist json_decode resolveClass";
    "XML entities" [611, 827] "xxe,external entit,entity expansion"
        => "xxe entity external dtd xml secure"
           "setFeature doctype disallow external entities FEATURE_SECURE_PROCESSING defusedxml dtd nonet";
    "prototype pollution" [1321, 915, 471] "prototype pollution,__proto__"
        => "prototype pollution proto constructor"
           "proto prototype constructor hasOwnProperty hasOwn create";
    "protocol injection" [93, 113, 444, 117, 74, 150, 1236] "crlf,smuggling,response splitting,header injection,log injection,escape sequence,csv injection,formula"
        => "crlf newline smuggling header injection invalid reject control characters chunked"
           "crlf newline invalid header chunked reject control gsub replace";
    "cryptography" [295, 297, 310, 326, 327, 330, 338, 345, 347, 319, 311, 614, 916] "certificate,signature,random,cryptograph,man in the middle,cleartext,secure flag"
        => "verify certificate signature random secure tls ssl algorithm hostname"
           "verify certificate signature SecureRandom random_bytes secure algorithm hostname urandom";
    "upload" [434] "unrestricted upload,file upload,dangerous type"
        => "upload extension mime file type"
           "extension mime allowed phar phtml upload pathinfo";
    "race" [362, 364, 366, 367, 667] "race condition,data race,toctou,deadlock"
        => "race lock atomic concurrent toctou"
           "lock mutex atomic synchronized fstat";
};

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_come_before_prose() {
        let names: Vec<_> =
            super::of(&[22], "Stored Cross-site Scripting").iter().map(|weakness| weakness.name).collect();
        assert_eq!(names, ["path traversal", "cross-site scripting"]);
    }
}
