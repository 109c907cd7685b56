UPDATE payonce.jobs SET lane = 'events' WHERE lane = 'follow-ups';
UPDATE payonce.dismissed_jobs SET lane = 'events' WHERE lane = 'follow-ups';
