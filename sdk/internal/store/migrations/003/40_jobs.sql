UPDATE payonce.jobs SET lane = 'events' WHERE lane = 'follow-ups';
