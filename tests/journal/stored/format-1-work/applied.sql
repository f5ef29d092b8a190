BEGIN TRANSACTION;
CREATE TABLE entries (
        seq INTEGER PRIMARY KEY, at REAL NOT NULL, agent TEXT NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL
    );
INSERT INTO "entries" VALUES(8,1.79890561045671510701e+09,'run_1/a','Began','{"agent":"run_1/a","title":"attempt 1"}');
INSERT INTO "entries" VALUES(12,1798905610.49564,'run_1/a','ToolStarted','{"agent":"run_1/a","call":{"id":"4323534dc63f4a7e8eafa8268f11960c","name":"run","arguments":"{\"command\": \"echo applied > a.txt; echo new > new.txt\"}"}}');
INSERT INTO "entries" VALUES(13,1.79890561050639057158e+09,'run_1/a','ToolEnded','{"agent":"run_1/a","call_id":"4323534dc63f4a7e8eafa8268f11960c","name":"run","text":"","ok":true,"ends_turn":false}');
CREATE TABLE events (seq INTEGER PRIMARY KEY, at REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
INSERT INTO "events" VALUES(1,1.79890561045551466944e+09,'SessionOpened','{"id":"20270102-160010-8a68","kind":"run","project":"/tmp/stored/shop","cwd":"/tmp/stored/shop","salt":"f37ff52fb1ff298567a2fc6604bf4ee4"}');
INSERT INTO "events" VALUES(2,1.79890561045629835128e+09,'BudgetSet','{"budget":{"max_cost":10.0,"max_tokens":null}}');
INSERT INTO "events" VALUES(3,1.79890561045629835128e+09,'Launched','{"attended":false,"branch":"main","max_agents":8,"allowed":[]}');
INSERT INTO "events" VALUES(4,1.79890561045650267599e+09,'ModelChosen','{"model":"openai/m","engine":null,"payer":"OPENAI_API_KEY"}');
INSERT INTO "events" VALUES(5,1.79890561045671510701e+09,'RunStarted','{"run":"run_1","resolved":{"plan":{"name":null,"tasks":[{"id":"a","agent":"worker","prompt":null,"run":"echo applied > a.txt; echo new > new.txt","paths":["."],"access":"write","depends_on":[],"model":null,"engine":null,"timeout_ms":1800000,"turn_budget":100,"network":false,"verify":null,"verify_retries":2}],"concurrency":4,"worktree":true,"background":true,"timeout_ms":null,"summarize":false,"summary_agent":"observer","cwd":null,"ephemeral_agents":[],"setup":null,"base":null},"cwd":"/tmp/stored/shop","roles":{},"summary":null,"notices":[]}}');
INSERT INTO "events" VALUES(6,1.79890561045671510701e+09,'AttemptStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(7,1.79890561045671510701e+09,'TurnStarted','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(9,1.79890561047242331506e+09,'WorkBased','{"owner":"run_1","commit":"98e51361b430944da0bb52879d7d0ba826bc5429","conflicts":[],"details":[]}');
INSERT INTO "events" VALUES(10,1.79890561048296260832e+09,'WorkBased','{"owner":"run_1/a","commit":"98e51361b430944da0bb52879d7d0ba826bc5429","conflicts":[],"details":[]}');
INSERT INTO "events" VALUES(11,1.79890561048296260832e+09,'WorktreeReady','{"owner":"run_1/a","path":"/tmp/stored/home/worktrees/shop-fff0d7fede19/20270102-160010-8a68/run-1-a-9c855e72"}');
INSERT INTO "events" VALUES(14,1.79890561050677156443e+09,'CommandRan','{"agent":"run_1/a","purpose":"run","exit_code":0,"output":""}');
INSERT INTO "events" VALUES(15,1.79890561050677156443e+09,'TurnConcluded','{"agent":"run_1/a","text":"","error":null}');
INSERT INTO "events" VALUES(16,1.79890561053138494491e+09,'WorkSaved','{"owner":"run_1/a","ref":"refs/teams-tui/20270102-160010-8a68/work/run_1/a","commit":"ffaf2e6d95b125e405a60312fc28099b7efd95f5","changes":[{"path":"a.txt","added":1,"removed":1,"outside":false},{"path":"new.txt","added":1,"removed":0,"outside":false}]}');
INSERT INTO "events" VALUES(17,1.79890561053160428998e+09,'WorktreeLeft','{"owner":"run_1/a","error":null}');
INSERT INTO "events" VALUES(18,1.79890561053433036802e+09,'TurnEnded','{"agent":"run_1/a"}');
INSERT INTO "events" VALUES(19,1.79890561053433036802e+09,'TaskEnded','{"agent":"run_1/a","outcome":"completed","result":"","error":null}');
INSERT INTO "events" VALUES(20,1.79890561053433036802e+09,'RunEnded','{"run":"run_1","outcome":"completed"}');
INSERT INTO "events" VALUES(21,1.79890561054109597203e+09,'Stopped','{"reason":"it had ended"}');
INSERT INTO "events" VALUES(22,1.79890561078529596329e+09,'WorkApplied','{"owner":"run_1","source":"ffaf2e6d95b125e405a60312fc28099b7efd95f5","before":"98e51361b430944da0bb52879d7d0ba826bc5429","after":"b7e2977ef6d8f8b2d243502fe4a615b1d8f08660","files":["a.txt","new.txt"]}');
CREATE TABLE listing (
        id TEXT PRIMARY KEY, kind TEXT, title TEXT, status TEXT, started REAL, tokens INTEGER, cost REAL
    );
INSERT INTO "listing" VALUES('20270102-160010-8a68','run','a','completed',1.79890561045551466944e+09,0,NULL);
CREATE INDEX entries_by_agent ON entries (agent, type);
COMMIT;
PRAGMA user_version = 1;
