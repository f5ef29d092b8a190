BEGIN TRANSACTION;
CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, agent TEXT NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL
    );
INSERT INTO "entries" VALUES(8,1.79890561221876955034e+09,'run_1/a','Began','{"agent":"run_1/a","title":"attempt 1"}');
INSERT INTO "entries" VALUES(12,1.7989056122607631683e+09,'run_1/a','ToolStarted','{"agent":"run_1/a","call":{"id":"8ec073e46c2f40de8294ec82e8208a7a","name":"setup","arguments":"{\"command\": \"echo made > made.txt\"}"}}');
INSERT INTO "entries" VALUES(13,1.79890561227165675164e+09,'run_1/a','ToolEnded','{"agent":"run_1/a","call_id":"8ec073e46c2f40de8294ec82e8208a7a","name":"setup","text":"","ok":true,"ends_turn":false}');
INSERT INTO "entries" VALUES(15,1.79890561228389811521e+09,'run_1/a','ToolStarted','{"agent":"run_1/a","call":{"id":"7c879e3d3b2c4055a99c53749fdeee3b","name":"run","arguments":"{\"command\": \"test -e half.txt || { echo half > half.txt; sleep 100; }; echo whole > whole.txt\"}"}}');
CREATE TABLE events (seq INTEGER PRIMARY KEY, at REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.79890561221769595141e+09,'SessionOpened','{"id":"20270102-160012-720e","kind":"run","project":"/tmp/stored/shop","cwd":"/tmp/stored/shop","salt":"d7f14bf27f985f717bb5db169e917bd0"}');
INSERT INTO "events" VALUES(2,1.79890561221841454499e+09,'BudgetSet','{"budget":{"max_cost":10.0,"max_tokens":null}}');
INSERT INTO "events" VALUES(3,1.79890561221841454499e+09,'Launched','{"attended":false,"branch":"main","max_agents":8,"allowed":[]}');
INSERT INTO "events" VALUES(4,1.79890561221860337259e+09,'ModelChosen','{"model":"openai/m","engine":null,"payer":"OPENAI_API_KEY"}');
INSERT INTO "events" VALUES(5,1.79890561221876955034e+09,'RunStarted','{"run":"run_1","resolved":{"plan":{"name":null,"tasks":[{"id":"a","agent":"worker","prompt":null,"run":"test -e half.txt || { echo half > half.txt; sleep 100; }; echo whole > whole.txt","paths":["."],"access":"write","depends_on":[],"model":null,"engine":null,"timeout_ms":1800000,"turn_budget":100,"network":false,"verify":null,"verify_retries":2}],"concurrency":4,"worktree":true,"background":true,"timeout_ms":null,"summarize":false,"summary_agent":"observer","cwd":null,"ephemeral_agents":[],"setup":"echo made > made.txt","base":null},"cwd":"/tmp/stored/shop","roles":{},"summary":null,"notices":[]}}');
INSERT INTO "events" VALUES(6,1.79890561221876955034e+09,'AttemptStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(7,1.79890561221876955034e+09,'TurnStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(9,1.79890561223808693883e+09,'WorkBased','{"owner":"run_1","commit":"0e06112f09b8281157b2a30a0b2e53c066fc667e","conflicts":[],"details":[]}');
INSERT INTO "events" VALUES(10,1.79890561224860239027e+09,'WorkBased','{"owner":"run_1/a","commit":"0e06112f09b8281157b2a30a0b2e53c066fc667e","conflicts":[],"details":[]}');
INSERT INTO "events" VALUES(11,1.79890561224860239027e+09,'WorktreeReady','{"owner":"run_1/a","path":"/tmp/stored/home/worktrees/shop-fff0d7fede19/20270102-160012-720e/run-1-a-9c855e72"}');
INSERT INTO "events" VALUES(14,1.79890561228375673295e+09,'WorktreeSetUp','{"owner":"run_1/a"}');
CREATE TABLE listing (
        id TEXT PRIMARY KEY, kind TEXT, title TEXT, status TEXT, started REAL, tokens INTEGER, cost REAL
    );
INSERT INTO "listing" VALUES('20270102-160012-720e','run','a','running',1.79890561221769595141e+09,0,NULL);
CREATE INDEX entries_by_agent ON entries (agent, type);
COMMIT;
PRAGMA user_version = 1;
