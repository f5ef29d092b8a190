BEGIN TRANSACTION;
CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, agent TEXT NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL
    );
INSERT INTO "entries" VALUES(8,1.79890561132817482954e+09,'run_1/a','Began','{"agent":"run_1/a","title":"attempt 1"}');
INSERT INTO "entries" VALUES(12,1.79890561137831783301e+09,'run_1/a','ToolStarted','{"agent":"run_1/a","call":{"id":"85ba4d604bde4e368dcd8232a122afd3","name":"run","arguments":"{\"command\": \"echo waiting > waiting.txt\"}"}}');
INSERT INTO "entries" VALUES(13,1.79890561138868737217e+09,'run_1/a','ToolEnded','{"agent":"run_1/a","call_id":"85ba4d604bde4e368dcd8232a122afd3","name":"run","text":"","ok":true,"ends_turn":false}');
INSERT INTO "entries" VALUES(22,1.79890561141614532467e+09,'run_1/b','Began','{"agent":"run_1/b","title":"attempt 1"}');
INSERT INTO "entries" VALUES(25,1.79890561142749571795e+09,'run_1/b','ToolStarted','{"agent":"run_1/b","call":{"id":"881a94c3b06a4a74a222f23c505815de","name":"run","arguments":"{\"command\": \"printf ''three\\\\r\\\\n'' >> run.bat\"}"}}');
INSERT INTO "entries" VALUES(26,1.79890561143708658216e+09,'run_1/b','ToolEnded','{"agent":"run_1/b","call_id":"881a94c3b06a4a74a222f23c505815de","name":"run","text":"","ok":true,"ends_turn":false}');
CREATE TABLE events (seq INTEGER PRIMARY KEY, at REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.7989056113271169662e+09,'SessionOpened','{"id":"20270102-160011-f93a","kind":"run","project":"/tmp/stored/shop","cwd":"/tmp/stored/shop","salt":"7ff352a028423592639115a7d617c18f"}');
INSERT INTO "events" VALUES(2,1.79890561132782816891e+09,'BudgetSet','{"budget":{"max_cost":10.0,"max_tokens":null}}');
INSERT INTO "events" VALUES(3,1.79890561132782816891e+09,'Launched','{"attended":false,"branch":"main","max_agents":8,"allowed":[]}');
INSERT INTO "events" VALUES(4,1.79890561132801485061e+09,'ModelChosen','{"model":"openai/m","engine":null,"payer":"OPENAI_API_KEY"}');
INSERT INTO "events" VALUES(5,1.79890561132817482954e+09,'RunStarted','{"run":"run_1","resolved":{"plan":{"name":null,"tasks":[{"id":"a","agent":"worker","prompt":null,"run":"echo waiting > waiting.txt","paths":["."],"access":"write","depends_on":[],"model":null,"engine":null,"timeout_ms":1800000,"turn_budget":100,"network":false,"verify":null,"verify_retries":2},{"id":"b","agent":"worker","prompt":null,"run":"printf ''three\\r\\n'' >> run.bat","paths":["."],"access":"write","depends_on":["a"],"model":null,"engine":null,"timeout_ms":1800000,"turn_budget":100,"network":false,"verify":null,"verify_retries":2}],"concurrency":4,"worktree":true,"background":true,"timeout_ms":null,"summarize":false,"summary_agent":"observer","cwd":null,"ephemeral_agents":[],"setup":null,"base":null},"cwd":"/tmp/stored/shop","roles":{},"summary":null,"notices":[]}}');
INSERT INTO "events" VALUES(6,1.79890561132817482954e+09,'AttemptStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(7,1.79890561132817482954e+09,'TurnStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(9,1.79890561134498333929e+09,'WorkBased','{"owner":"run_1","commit":"6c1cdebe0a566cd1110a43a00e3da6e4e5b0cb33","conflicts":[],"details":[]}');
INSERT INTO "events" VALUES(10,1.79890561136618375775e+09,'WorkBased','{"owner":"run_1/a","commit":"6c1cdebe0a566cd1110a43a00e3da6e4e5b0cb33","conflicts":[],"details":[]}');
INSERT INTO "events" VALUES(11,1.79890561136618375775e+09,'WorktreeReady','{"owner":"run_1/a","path":"/tmp/stored/home/worktrees/shop-fff0d7fede19/20270102-160011-f93a/run-1-a-9c855e72"}');
INSERT INTO "events" VALUES(14,1.7989056113890380859e+09,'CommandRan','{"agent":"run_1/a","purpose":"run","exit_code":0,"output":""}');
INSERT INTO "events" VALUES(15,1.7989056113890380859e+09,'TurnConcluded','{"agent":"run_1/a","text":"","error":null}');
INSERT INTO "events" VALUES(16,1.79890561141331338881e+09,'WorkSaved','{"owner":"run_1/a","ref":"refs/teams-tui/20270102-160011-f93a/work/run_1/a","commit":"ab6ebc077a66db23cc093c4009e542f344f386b6","changes":[{"path":"waiting.txt","added":1,"removed":0,"outside":false}]}');
INSERT INTO "events" VALUES(17,1.79890561141352057451e+09,'WorktreeLeft','{"owner":"run_1/a","error":null}');
INSERT INTO "events" VALUES(18,1.79890561141614532467e+09,'TurnEnded','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(19,1.79890561141614532467e+09,'TaskEnded','{"agent":"run_1/a","outcome":"completed","result":"","error":null}');
INSERT INTO "events" VALUES(20,1.79890561141614532467e+09,'AttemptStarted','{"agent":"run_1/b"}');
INSERT INTO "events" VALUES(21,1.79890561141614532467e+09,'TurnStarted','{"agent":"run_1/b"}');
INSERT INTO "events" VALUES(23,1.79890561142720484732e+09,'WorkBased','{"owner":"run_1/b","commit":"ab6ebc077a66db23cc093c4009e542f344f386b6","conflicts":[],"details":[]}');
INSERT INTO "events" VALUES(24,1.79890561142720484732e+09,'WorktreeReady','{"owner":"run_1/b","path":"/tmp/stored/home/worktrees/shop-fff0d7fede19/20270102-160011-f93a/run-1-b-7b39064b"}');
INSERT INTO "events" VALUES(27,1.79890561143722200391e+09,'CommandRan','{"agent":"run_1/b","purpose":"run","exit_code":0,"output":""}');
INSERT INTO "events" VALUES(28,1.79890561143722200391e+09,'TurnConcluded','{"agent":"run_1/b","text":"","error":null}');
INSERT INTO "events" VALUES(29,1.79890561145965290068e+09,'WorkSaved','{"owner":"run_1/b","ref":"refs/teams-tui/20270102-160011-f93a/work/run_1/b","commit":"a0ffb4c91e1036321e6f8857d91dd6a78f0c2022","changes":[{"path":"run.bat","added":1,"removed":0,"outside":false}]}');
INSERT INTO "events" VALUES(30,1.79890561145975422857e+09,'WorktreeLeft','{"owner":"run_1/b","error":null}');
INSERT INTO "events" VALUES(31,1.79890561146212553974e+09,'TurnEnded','{"agent":"run_1/b"}');
INSERT INTO "events" VALUES(32,1.79890561146212553974e+09,'TaskEnded','{"agent":"run_1/b","outcome":"completed","result":"","error":null}');
INSERT INTO "events" VALUES(33,1.79890561146212553974e+09,'RunEnded','{"run":"run_1","outcome":"completed"}');
INSERT INTO "events" VALUES(34,1.79890561146917104728e+09,'Stopped','{"reason":"it had ended"}');
CREATE TABLE listing (
        id TEXT PRIMARY KEY, kind TEXT, title TEXT, status TEXT, started REAL, tokens INTEGER, cost REAL
    );
INSERT INTO "listing" VALUES('20270102-160011-f93a','run','a, b','completed',1.7989056113271169662e+09,0,NULL);
CREATE INDEX entries_by_agent ON entries (agent, type);
COMMIT;
PRAGMA user_version = 1;
