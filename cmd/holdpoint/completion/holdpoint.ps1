# Completes holdpoint in PowerShell. In $PROFILE: holdpoint completion powershell | Out-String | Invoke-Expression
Register-ArgumentCompleter -Native -CommandName holdpoint, holdpoint.exe -ScriptBlock {
    param($last, $command, $cursor)
    $length = $cursor - $command.Extent.StartOffset
    $line = $command.Extent.Text.PadRight($length).Substring(0, $length) -replace '"'
    & $command.GetCommandName() completion powershell "--line=$line" 2>$null | ForEach-Object {
        $word, $help = $_ -split "`t"
        [System.Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', "$help ")
    }
}
