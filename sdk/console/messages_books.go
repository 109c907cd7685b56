package console

// bookMessages are those of the two sides' figures, of statements and of the list of refunds.
var bookMessages = map[string]message{
	"sum.returned_fees":  {"Fees returned", "Frais rendus"},
	"sides.title":        {"Totals", "Totaux"},
	"sides.explained":    {"What else sets the totals apart", "Ce qui explique le reste de l’écart"},
	"sides.dismissed":    {"Dismissed: {1}", "Classé : {1}"},
	"sides.fees_unknown": {"Our fees come from the ledger, or from a statement once it is kept.", "Nos frais viennent du journal, ou d’un relevé une fois celui-ci enregistré."},

	"field.zone":    {"Time zone of the file", "Fuseau horaire du fichier"},
	"hint.zone":     {"That of the times written in the statement. Check one payment against its receipt.", "Celui des heures écrites dans le relevé. Vérifiez un paiement avec son reçu."},
	"error.account": {"Choose the account.", "Choisissez le compte."},

	"report.keep":       {"Keep it, and open cases", "Enregistrer et ouvrir les dossiers"},
	"report.kept":       {"The statement is kept. It can be removed from the month’s page.", "Le relevé est enregistré. Il peut être retiré depuis la page du mois."},
	"report.may_come":   {"The provider may still list it, or on a day that was not read. Compare again later, with the days around it.", "Le prestataire peut encore le lister, ou l’avoir fait un jour qui n’a pas été lu. Rapprochez de nouveau plus tard, avec les journées voisines."},
	"report.may_settle": {"It may still settle by itself. If it does not: {1}", "Cela peut encore se régler tout seul. Sinon : {1}"},

	"statements.title":         {"Statements", "Relevés"},
	"statements.unnamed":       {"Statements with no file name", "Relevés sans nom de fichier"},
	"statements.period":        {"{1} to {2}", "du {1} au {2}"},
	"statements.rows.one":      {"{1} row", "{1} ligne"},
	"statements.rows.other":    {"{1} rows", "{1} lignes"},
	"statements.kept":          {"Kept on {1}", "Enregistré le {1}"},
	"statements.by":            {"by {1}", "par {1}"},
	"statements.removed":       {"Removed on {1} by {2}: “{3}”", "Retiré le {1} par {2} : « {3} »"},
	"statements.remove":        {"Remove", "Retirer"},
	"statements.remove.title":  {"Remove this statement", "Retirer ce relevé"},
	"statements.remove.submit": {"Remove the statement", "Retirer le relevé"},
	"statements.remove.effect": {"What this file alone brought goes with it: rows, unconfirmed payments, cases and fees. A payment that the provider or a person has since confirmed stays.", "Ce que ce fichier seul a apporté disparaît avec lui : lignes, paiements non confirmés, dossiers et frais. Un paiement confirmé depuis par le prestataire ou par une personne est conservé."},
	"statements.remove.done":   {"The statement was removed.", "Le relevé a été retiré."},
	"statements.stayed":        {"These payments stay, since they were confirmed", "Ces paiements sont conservés, car ils ont été confirmés"},

	"refusal.other_layout":     {"This statement has the layout {1}, which is from {2}, and account {3} is at {4}. Choose the account that it is for.", "Ce relevé est au format {1}, qui vient de {2}, alors que le compte {3} est chez {4}. Choisissez le compte auquel il correspond."},
	"refusal.other_account":    {"This statement has the id {1}, which is on record for account {3} and not for {2}. Choose the account that it is for.", "Ce relevé contient l’identifiant {1}, enregistré sur le compte {3} et non sur {2}. Choisissez le compte auquel il correspond."},
	"refusal.other_merchant":   {"This statement has the id {1}, which is on record for another merchant and not for {2}. Choose the account that it is for.", "Ce relevé contient l’identifiant {1}, enregistré chez un autre marchand et non sur {2}. Choisissez le compte auquel il correspond."},
	"refusal.kept_on_account":  {"This statement has the id {1}, which is on record for account {3} and not for {2}. Choose the account that it is for, or remove the statement that was kept there.", "Ce relevé contient l’identifiant {1}, enregistré sur le compte {3} et non sur {2}. Choisissez le compte auquel il correspond, ou retirez le relevé qui y a été enregistré."},
	"refusal.kept_by_merchant": {"This statement has the id {1}, which is on record for another merchant and not for {2}. Choose the account that it is for, or remove the statement that was kept there.", "Ce relevé contient l’identifiant {1}, enregistré chez un autre marchand et non sur {2}. Choisissez le compte auquel il correspond, ou retirez le relevé qui y a été enregistré."},
	"refusal.other_time":       {"Row {1} is dated {2} here, and {3} in statement {4}. If that one is wrong, remove it first. If not, check the time zone.", "La ligne {1} est datée du {2} ici, et du {3} dans le relevé {4}. Si ce dernier est erroné, retirez-le d’abord. Sinon, vérifiez le fuseau horaire."},
	"refusal.other_fee":        {"Row {1} has a fee of {2} here, and of {3} in statement {4}. If that one is wrong, remove it first.", "La ligne {1} porte des frais de {2} ici, et de {3} dans le relevé {4}. Si ce dernier est erroné, retirez-le d’abord."},
	"refusal.other_refund":     {"Refund {1} is for {2} here, and for {3} in statement {4}. If that one is wrong, remove it first.", "Le remboursement {1} est de {2} ici, et de {3} dans le relevé {4}. Si ce dernier est erroné, retirez-le d’abord."},
	"refusal.other_type":       {"Row {1} has another type in statement {2}. If that one is wrong, remove it first.", "La ligne {1} est d’un autre type dans le relevé {2}. Si ce dernier est erroné, retirez-le d’abord."},
	"refusal.repeated_id":      {"Two rows have the id {1}, and differ in amount or time.", "Deux lignes portent l’identifiant {1}, avec des montants ou des heures différents."},
	"refusal.no_currency":      {"The file names no currency, and account {1} has had no payment to tell it: give the currency.", "Le fichier n’indique pas de devise, et le compte {1} n’a encore reçu aucun paiement : précisez la devise."},
	"refusal.too_many_rows":    {"The file has over two million rows: export a shorter period.", "Le fichier dépasse deux millions de lignes : exportez une période plus courte."},
	"refusal.removed":          {"The statement was removed while it was being kept.", "Le relevé a été retiré pendant son enregistrement."},
	"refusal.unreadable":       {"The file cannot be read, and nothing was stored. The cause:", "Le fichier est illisible, et rien n’a été enregistré. Cause :"},

	"report.no_rows":   {"The statement has no row in this period, so it cannot be kept for it.", "Le relevé n’a aucune ligne dans cette période : il ne peut pas y être enregistré."},
	"report.unchecked": {"Days that were not checked: {1}.", "Journées non pointées : {1}."},
	"payment.paid":     {"Paid", "Payé le"},

	"statements.open_refunds.one":   {"It lists {1} refund that is not on record. That case would go with it, and the order would stay paid.", "Il liste {1} remboursement non saisi. Ce dossier disparaîtrait avec lui, et la commande resterait payée."},
	"statements.open_refunds.other": {"It lists {1} refunds that are not on record. Those cases would go with it, and the orders would stay paid.", "Il liste {1} remboursements non saisis. Ces dossiers disparaîtraient avec lui, et les commandes resteraient payées."},
	"statements.remove.barred":      {"Someone who may record refunds must settle that first, or remove the statement.", "Une personne autorisée à saisir les remboursements doit d’abord régler ce point, ou retirer le relevé."},

	"problem.no_statement":        {"There is no such statement", "Ce relevé est introuvable"},
	"problem.no_statement.advice": {"It may have been removed already: the month’s page says by whom.", "Il a peut-être déjà été retiré : la page du mois indique par qui."},

	"refunds.title":        {"Refunds", "Remboursements"},
	"refunds.outside":      {"Outside the provider.", "Hors prestataire."},
	"refunds.empty":        {"No refund yet", "Aucun remboursement pour l’instant"},
	"refunds.empty.advice": {"Each refund is listed here, on the day that it went back.", "Chaque remboursement figure ici, au jour où il a été effectué."},

	"reason.refund_not_recorded": {"A listed refund that is not on record", "Remboursement listé, mais non saisi"},
	"reason.not_in_ledger":       {"In a statement, but not in the provider’s ledger", "Dans un relevé, mais absent du journal du prestataire"},
	"reason.only_announced":      {"Money announced without an order", "Encaissement annoncé sans commande"},
	"reason.imported":            {"An imported payment, in none of our sums", "Paiement importé, hors de nos totaux"},
	"reason.outside_provider":    {"Refunded outside the provider", "Remboursé hors prestataire"},
	"reason.other_period":        {"The other side dates it outside this period", "Daté hors de la période de l’autre côté"},

	"advice.refund_not_recorded": {"Look it up in the provider’s dashboard. If the money went back, record the refund on its order, which closes this case; if not, dismiss it.", "Recherchez-le dans l’espace marchand du prestataire. Si l’argent a été rendu, saisissez le remboursement sur sa commande, ce qui clôt ce dossier ; sinon, classez-le."},
	"advice.not_in_ledger":       {"Look it up in the provider’s dashboard. If it is there, dismiss the case; if not, remove the statement.", "Recherchez-le dans l’espace marchand du prestataire. S’il y figure, classez le dossier ; sinon, retirez le relevé."},
	"advice.only_announced":      {"It was probably paid to your printed QR code. Look it up in the provider’s dashboard. If it is there and is not an online payment, assign it to an order; if not, dismiss it.", "Il a sans doute été payé sur votre QR code imprimé. Recherchez-le dans l’espace marchand du prestataire. S’il y figure et n’est pas un paiement en ligne, affectez-le à une commande ; sinon, classez-le."},
}
